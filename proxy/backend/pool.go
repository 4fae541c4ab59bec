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
	// uploads stands before queue, and keeps the uploads that fit in no buffer to half the slots.
	uploads   queue.Queue
	transfers slow.Monitor
	shared    *shared
	turn      atomic.Uint64 // spreads requests over equally busy URLs
	signIns   signIns
	// stopChecks ends the health checks of the current settings.
	stopChecks context.CancelFunc
}

func newPool(log *zap.Logger, shared *shared) *Pool {
	p := &Pool{shared: shared}
	p.log = log.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core { return namedCore{core, p} }))
	p.transfers.Load = func() (int, int) { return p.settings.Load().MaxInFlight, p.queue.Stats().Waiting }
	p.signIns.idleLimit.Max = func() int { return p.signIns.maxIdle(p.settings.Load().MaxInFlight) }
	p.queue.OnOverload, p.uploads.OnOverload = p.logOverload, p.logOverload
	return p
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
	p.queue.Configure(queue.Config{Slots: next.MaxInFlight, Size: next.QueueSize, Challenge: next.Challenge})
	p.uploads.Configure(queue.Config{Slots: min(next.MaxInFlight, max(next.MaxInFlight/2, 1)), Size: next.QueueSize})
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
	s, q, uploads, transfers := p.settings.Load(), p.queue.Stats(), p.uploads.Stats(), p.transfers.Stats()
	stats := Stats{
		Name: s.Name, MaxInFlight: s.MaxInFlight, InFlight: q.InFlight, Queued: q.Waiting + uploads.Waiting,
		Busy: q.Busy, Shed: q.Shed + uploads.Shed, Streamed: transfers.Streamed, CutOff: transfers.CutOff,
	}
	for _, e := range s.endpoints {
		stats.URLs = append(stats.URLs, URLStats{URL: e.name, Healthy: e.healthy(), InFlight: int(e.inFlight.Load())})
	}
	return stats
}
