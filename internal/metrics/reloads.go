package metrics

import "time"

// Reloads tells how config reloads have gone.
type Reloads struct {
	Applied      uint64    `json:"applied"`
	Failed       uint64    `json:"failed"`
	Last         time.Time `json:"last,omitzero"`          // of the latest attempt
	Error        string    `json:"error,omitzero"`         // why that attempt failed
	NeedsRestart []string  `json:"needs_restart,omitzero"` // settings whose new value is not in force
}

// Reloaded records an attempt to reload the config: its error, or else the
// settings that wait for a restart.
func (m *Monitor) Reloaded(err error, needsRestart []string) {
	m.current() // frees the old table, even if no request comes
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

func (m *Monitor) collectReloads(out scrape) {
	r := m.reloadState()
	for result, n := range map[string]uint64{"applied": r.Applied, "failed": r.Failed} {
		out.counter("reloads_total", "Attempts to reload the config.", n, label{"result", result})
	}
	out.gauge("reload_ok", "0 while the latest attempt to reload has failed.", oneIf(r.Error == ""))
	out.gauge("restart_needed", "1 while a changed setting waits for a restart.", oneIf(len(r.NeedsRestart) > 0))
	if !r.Last.IsZero() {
		out.gauge("reload_timestamp_seconds", "Unix time of the latest attempt to reload; absent before the first.", float64(r.Last.Unix()))
	}
}
