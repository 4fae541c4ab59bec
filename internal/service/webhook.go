package service

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"sluice/internal/config"
	"sluice/internal/thresholds"
	"sluice/internal/webhook"
	"sluice/proxy"
)

// events are the parts behind warn_at. They start with the first config that has a webhook.
type events struct {
	watcher atomic.Pointer[thresholds.Watcher]
	sender  atomic.Pointer[webhook.Sender]
	running sync.WaitGroup
}

func (e *events) Observe(request *proxy.Event) {
	if watcher := e.watcher.Load(); watcher != nil {
		watcher.Observe(request)
	}
}

// wait gives the parts time to save their events. A stuck disk must not keep the counts from being saved after them.
func (e *events) wait() {
	stopped := make(chan struct{})
	go func() {
		e.running.Wait()
		close(stopped)
	}()
	select {
	case <-stopped:
	case <-time.After(leastTimeToSave / 2):
	}
}

func (s *service) applyWebhook(cfg *config.Config) {
	if s.events.sender.Load() == nil && cfg.Webhook != nil {
		s.startEvents(s.running)
	}
	if sender := s.events.sender.Load(); sender != nil {
		sender.SetEndpoint(cfg.Webhook)
	}
}

// outbox is where events wait: in Redis, or else beside the state file.
func (s *service) outbox() webhook.Outbox {
	if s.redis != nil {
		return webhook.InRedis(s.redis)
	}
	return webhook.InFile(besideStateFile(s.started.stateFile, "events"))
}

func (s *service) startEvents(ctx context.Context) {
	outbox := s.outbox()
	watcher, sender := thresholds.NewWatcher(s.limiter, outbox), webhook.NewSender(outbox, s.log)
	s.events.watcher.Store(watcher)
	s.events.sender.Store(sender)
	s.events.running.Go(func() { sender.Run(ctx) })
	s.events.running.Go(func() {
		if n := watcher.Run(ctx); n > 0 {
			s.log.Warn("webhook events were not saved; each customer's next request makes them again", zap.Int("events", n))
		}
	})
}
