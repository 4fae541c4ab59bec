package webhook

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
)

const (
	retryFor     = 24 * time.Hour
	pollInterval = time.Second
	storeTimeout = 2 * time.Second
	// stopGrace lets attempts finish at shutdown, since one that is cut off is repeated.
	stopGrace = 2 * time.Second
)

// A Sender delivers the events of an Outbox.
type Sender struct {
	outbox   Outbox
	log      *zap.Logger
	endpoint atomic.Pointer[Endpoint]

	delivered, failed, abandoned atomic.Uint64
	receiverDown, outboxDown     atomic.Bool
}

// Stats count a Sender's attempts. An event's last failure counts as abandoned too.
type Stats struct {
	Delivered, Failed, Abandoned uint64
	Up                           bool // neither the last attempt nor the last look at the outbox failed
}

// NewSender returns a Sender that does nothing before SetEndpoint and Run.
func NewSender(outbox Outbox, log *zap.Logger) *Sender { return &Sender{outbox: outbox, log: log} }

// SetEndpoint applies from the next attempt on. With nil, events stay in the outbox.
func (s *Sender) SetEndpoint(e *Endpoint) { s.endpoint.Store(e) }

// Stats returns the counts so far.
func (s *Sender) Stats() Stats {
	return Stats{s.delivered.Load(), s.failed.Load(), s.abandoned.Load(), !s.receiverDown.Load() && !s.outboxDown.Load()}
}

// Run delivers events until ctx ends.
func (s *Sender) Run(ctx context.Context) {
	posting, stopPosting := context.WithCancel(context.WithoutCancel(ctx))
	defer stopPosting()
	context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, stopPosting) })
	for ctx.Err() == nil {
		if s.deliverDue(posting, time.Now()) == batchSize {
			continue
		}
		select {
		case <-ctx.Done():
		case <-time.After(pollInterval):
		}
	}
}

// deliverDue makes an attempt for each event of one batch, and returns their number.
func (s *Sender) deliverDue(ctx context.Context, now time.Time) int {
	endpoint := s.endpoint.Load()
	if endpoint == nil {
		return 0
	}
	taking, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	events, err := s.outbox.Take(taking, now)
	if wasDown := s.outboxDown.Swap(err != nil); err != nil && !wasDown {
		s.log.Warn("the webhook's outbox fails", zap.Error(err))
	}
	var attempts sync.WaitGroup
	for _, event := range events {
		attempts.Go(func() { s.record(event, now, endpoint.post(ctx, event)) })
	}
	attempts.Wait()
	return len(events)
}

// record notes how an attempt ended. If the outbox fails, the event is due again after its lease.
func (s *Sender) record(event Event, attempted time.Time, failure error) {
	ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
	defer cancel()
	wasDown := s.receiverDown.Swap(failure != nil)
	if failure == nil {
		_ = s.outbox.Remove(ctx, event)
		s.delivered.Add(1)
		return
	}
	s.failed.Add(1)
	age := attempted.Sub(event.Created)
	if age >= retryFor {
		_ = s.outbox.Remove(ctx, event)
		s.abandoned.Add(1)
		s.log.Error("gave up on a webhook event after a day", zap.String("id", event.ID), zap.ByteString("event", event.Body), zap.Error(failure))
		return
	}
	// Waiting as long as the event is old doubles the pauses, with no count to keep.
	_ = s.outbox.Postpone(ctx, event, attempted.Add(min(max(age, time.Second), time.Hour)))
	if !wasDown {
		s.log.Warn("the webhook's receiver fails; events are retried for a day", zap.Error(failure))
	}
}
