package backend

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"sluice/proxy/backend/queue"
	"sluice/proxy/backend/slow"
)

// Pool is one backend: its URLs and the queue in front of them.
type Pool struct {
	log      *zap.Logger
	settings atomic.Pointer[settings]
	queue    queue.Queue
	// Two gates stand before queue. unfit keeps the requests whose bodies fit in no buffer to half
	// the slots. large keeps a crowd of downloads out of the queue, so that a page need not wait
	// behind it, and leaves one slot free if there are at least four.
	unfit, large queue.Queue
	targets      slow.Targets
	transfers    slow.Monitor
	shared       *shared
	turn         atomic.Uint64 // spreads requests over equally busy URLs
	signIns      signIns
	// stopChecks ends the health checks of the current settings.
	stopChecks context.CancelFunc
}

func newPool(log *zap.Logger, shared *shared) *Pool {
	p := &Pool{shared: shared}
	p.log = log.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core { return namedCore{core, p} }))
	p.transfers.Load = p.load
	p.signIns.idleLimit.Max = func() int { return p.signIns.maxIdle(p.settings.Load().MaxInFlight) }
	for _, q := range p.queues() {
		q.OnOverload = p.logOverload
	}
	return p
}

func (p *Pool) queues() [3]*queue.Queue { return [...]*queue.Queue{&p.queue, &p.unfit, &p.large} }

func (p *Pool) load() slow.Load {
	load := slow.Load{Slots: p.settings.Load().MaxInFlight, Unfit: p.unfit.Stats().Waiting}
	for _, q := range p.queues() {
		load.Waiting += q.Stats().Waiting
	}
	return load
}

// Capped reports whether the pool has a MaxInFlight.
func (p *Pool) Capped() bool { return p.settings.Load().MaxInFlight > 0 }

func (p *Pool) logOverload(o queue.Overload) {
	message := "backend sheds requests"
	if o.Busy {
		message = "backend is busy, so pages get the challenge"
	}
	heaviest := make([]string, len(o.Heaviest))
	for i, n := range o.Heaviest {
		heaviest[i] = fmt.Sprintf("%s (%d)", n.Network, n.Waiting)
	}
	p.log.Warn(message, zap.Int("waiting", o.Waiting), zap.Int("networks", o.Networks), zap.Strings("heaviest", heaviest))
}

// apply switches to next, keeping the endpoints that it would build the same.
func (p *Pool) apply(next *settings) {
	previous := p.settings.Load()
	var unused []*endpoint
	if previous != nil {
		p.stopChecks()
		unused = slices.Clone(previous.endpoints)
	}
	for _, u := range next.URLs {
		i := slices.IndexFunc(unused, func(e *endpoint) bool { return e.name == u.String() })
		if i >= 0 && previous.TLS == next.TLS {
			next.endpoints = append(next.endpoints, unused[i])
			unused = slices.Delete(unused, i, i+1)
		} else {
			next.endpoints = append(next.endpoints, newEndpoint(u, next, p.log))
		}
	}
	p.settings.Store(next)
	sized := queue.Config{Slots: next.MaxInFlight, Size: next.QueueSize, Challenge: next.Challenge}
	p.queue.Configure(sized)
	sized.Slots = next.MaxInFlight - min(next.MaxInFlight/4, 1)
	p.large.Configure(sized)
	sized.Slots = min(next.MaxInFlight, max(next.MaxInFlight/2, 1))
	p.unfit.Configure(sized)
	p.stopChecks = startChecks(next)
	for _, e := range unused {
		e.retire()
	}
}

func (p *Pool) close() {
	p.stopChecks()
	for _, e := range p.settings.Load().endpoints {
		e.retire()
	}
}

func (p *Pool) stats() Stats {
	s, transfers := p.settings.Load(), p.transfers.Stats()
	stats := Stats{Name: s.Name, MaxInFlight: s.MaxInFlight, InFlight: p.queue.Stats().InFlight, Streamed: transfers.Streamed, CutOff: transfers.CutOff}
	for _, q := range p.queues() {
		own := q.Stats()
		stats.Queued, stats.Shed, stats.Busy = stats.Queued+own.Waiting, stats.Shed+own.Shed, stats.Busy || own.Busy
	}
	for _, e := range s.endpoints {
		stats.URLs = append(stats.URLs, URLStats{URL: e.name, Healthy: e.healthy(), InFlight: int(e.inFlight.Load())})
	}
	return stats
}
