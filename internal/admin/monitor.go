package admin

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"sluice/proxy"
)

// A Monitor counts what one instance does, for the metrics and the dashboard.
// It counts requests once it has been given to Listen.
type Monitor struct {
	started  time.Time
	draining atomic.Bool
	series   atomic.Pointer[series]
	refused  *refusedClients
	history  history

	mu      sync.Mutex // guards reloads, and replacing series
	reloads Reloads
}

// Reloads tells how config reloads have gone.
type Reloads struct {
	Applied      uint64    `json:"applied"`
	Failed       uint64    `json:"failed"`
	Last         time.Time `json:"last,omitzero"`          // of the latest attempt
	Error        string    `json:"error,omitzero"`         // why that attempt failed
	NeedsRestart []string  `json:"needs_restart,omitzero"` // settings whose new value is not in force
}

// NewMonitor returns a Monitor with every count at zero.
func NewMonitor() *Monitor {
	return &Monitor{started: time.Now(), refused: newRefusedClients()}
}

// Observe counts a finished request. It allocates nothing, and takes a lock only
// for a refused client that it does not track yet.
func (m *Monitor) Observe(e *proxy.Event) {
	s := m.current()
	if s == nil {
		return
	}
	s.route(e.Match.Route).count(e)
	shadowed := false
	for i := range e.States {
		charge := &e.Match.Charges[i]
		counts := s.limits[charge.Limit.Name()]
		if counts == nil { // a reload removed the limit while the request ran
			continue
		}
		counts.requests.Add(1)
		if !e.States[i].Refused {
			continue
		}
		shadow := charge.Limit.Spec().Shadow
		if shadow {
			shadowed = true
			counts.shadowed.Add(1)
		} else {
			counts.refused.Add(1)
		}
		m.refused.count(refusal{client: payer(charge.Client, e.Match), limit: charge.Limit.Name(), shadow: shadow})
	}
	m.history.count(e.Outcome, shadowed)
}

// payer names who was refused. A bucket that everyone shares has no client of
// its own, so the request's key or address stands in.
func payer(client string, m *proxy.Match) string {
	return cmp.Or(client, m.KeyID, m.Client)
}

// follow makes the Monitor keep a series for each route and limit of the table
// that source returns.
func (m *Monitor) follow(source func() *proxy.Table) {
	m.series.Store((&series{source: source, unrouted: new(routeCounts)}).next())
}

// current returns the series of the table in force, or nil before follow.
func (m *Monitor) current() *series {
	s := m.series.Load()
	if s == nil || s.table == s.source() {
		return s
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if s = m.series.Load(); s.table != s.source() {
		s = s.next()
		m.series.Store(s)
	}
	return s
}

// Reloaded records an attempt to reload the config: its error, or else the
// settings that wait for a restart.
func (m *Monitor) Reloaded(err error, needsRestart []string) {
	m.current() // lets go of the old table, even if no request comes
	m.mu.Lock()
	defer m.mu.Unlock()
	m.reloads.Last = time.Now()
	if err != nil {
		m.reloads.Failed++
		m.reloads.Error = err.Error()
		return
	}
	m.reloads.Applied++
	m.reloads.Error, m.reloads.NeedsRestart = "", needsRestart
}

func (m *Monitor) reloadState() Reloads {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.reloads
}

// Draining makes /readyz fail from now on.
func (m *Monitor) Draining() { m.draining.Store(true) }

// keepTime moves the dashboard's windows along, so that Observe needs no clock.
func (m *Monitor) keepTime(ctx context.Context) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for second := 1; ; second++ {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		m.history.advance()
		if second%(windowSeconds/windowParts) == 0 {
			m.refused.advance()
		}
	}
}
