// Package metrics counts what one instance does, and reports it to Prometheus
// and to the dashboard.
//
// Each group of metrics has a file. Those that count requests belong to the
// Monitor. The others, such as Store, are collectors that read a subsystem's own
// figures at each scrape, and are passed to Handler. A label's values come from
// the config or from a fixed list, never from a request.
package metrics

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"sluice/proxy"
	"sluice/proxy/policy"
)

// A Monitor counts requests and reloads. It ignores requests until Follow is called.
type Monitor struct {
	started  time.Time
	draining atomic.Bool
	table    func() *policy.Table // returns the table in force
	counters atomic.Pointer[tableCounters]
	refused  *refusedClients
	history  history
	load     loadTracker
	passes   atomic.Uint64

	mu      sync.Mutex // guards reloads, and replacing counters
	reloads Reloads
}

// NewMonitor returns a Monitor with every count at zero.
func NewMonitor() *Monitor {
	return &Monitor{started: time.Now(), refused: newRefusedClients()}
}

// Observe counts a finished request. Once its series and tables exist it does not
// allocate, and it seldom takes a lock that another core wants.
func (m *Monitor) Observe(e *proxy.Event) {
	counters := m.current()
	if counters == nil {
		return
	}
	counters.route(e.Match.Route).count(e)
	shadowed := m.countLimits(counters, e)
	m.history.count(e.Outcome, shadowed)
	m.load.count(e)
	if route := e.Match.Route; route != nil && counters.backends[route.Backend] != nil {
		counters.backends[route.Backend].count(e)
	}
	if e.Match.Client.Pass.Name != "" {
		m.passes.Add(1)
	}
}

// Draining records that shutdown has begun.
func (m *Monitor) Draining() { m.draining.Store(true) }

// IsDraining reports whether shutdown has begun.
func (m *Monitor) IsDraining() bool { return m.draining.Load() }

// AdvanceWindows moves the dashboard's windows along each second until ctx ends,
// so that Observe need not read the clock.
func (m *Monitor) AdvanceWindows(ctx context.Context) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for second := 1; ; second++ {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		m.history.advance()
		if second%loadPartSeconds == 0 {
			m.load.advance()
		}
		if second%(windowSeconds/windowParts) == 0 {
			m.refused.advance()
		}
	}
}

// A Snapshot is what the dashboard shows of a Monitor.
type Snapshot struct {
	Started     time.Time       `json:"started"`
	Now         time.Time       `json:"now"`
	Draining    bool            `json:"draining"`
	Total       Traffic         `json:"total"`        // since Started
	Seconds     []Traffic       `json:"seconds"`      // the window, oldest first
	MostRefused []RefusedClient `json:"most_refused"` // the top ten of the window
	Reloads     Reloads         `json:"reloads"`
	Heaviest    Heaviest        `json:"heaviest"`
	Passes      uint64          `json:"passes"` // requests with a valid pass since Started
}

// Snapshot returns the present figures.
func (m *Monitor) Snapshot() Snapshot {
	return Snapshot{
		m.started, time.Now(), m.IsDraining(), m.history.total(), m.history.window(), m.refused.top(10), m.reloadState(),
		m.load.heaviest(), m.passes.Load(),
	}
}
