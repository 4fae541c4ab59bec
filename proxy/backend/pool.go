package backend

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"go.uber.org/zap"

	"sluice/proxy/backend/queue"
)

// Pool is one backend: its URLs and the queue in front of them.
type Pool struct {
	log      *zap.Logger
	settings atomic.Pointer[settings]
	queue    queue.Queue
	delayed  *atomic.Int64 // counts for all pools of the Set
	turn     atomic.Uint64 // spreads requests over equally busy URLs
	signIns  signIns
	// stopChecks ends the health checks of the current settings.
	stopChecks context.CancelFunc
}

func newPool(log *zap.Logger, delayed *atomic.Int64) *Pool {
	p := &Pool{log: log, delayed: delayed}
	p.signIns.idleLimit.Max = func() int { return p.signIns.maxIdle(p.settings.Load().MaxInFlight) }
	p.queue.OnOverload = p.logOverload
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
	s, q := p.settings.Load(), p.queue.Stats()
	stats := Stats{Name: s.Name, MaxInFlight: s.MaxInFlight, InFlight: q.InFlight, Queued: q.Waiting, Busy: q.Busy, Shed: q.Shed}
	for _, e := range s.endpoints {
		stats.URLs = append(stats.URLs, URLStats{URL: e.name, Healthy: e.healthy(), InFlight: int(e.inFlight.Load())})
	}
	return stats
}
