// Package slow watches the transfers that hold a backend's slot at their client's pace,
// and cuts off the slowest when other requests need the slots.
package slow

import (
	"sync"
	"time"
)

const (
	// MinRate is the speed, in bytes a second, at which a transfer is never cut off.
	MinRate = 50_000
	// minWait is how long a transfer must have been below MinRate. It outlasts the two
	// seconds for which a socket may hide the progress of a write.
	minWait = 3 * time.Second
	// maxWait bounds the past that counts, so that a transfer can recover from a pause.
	maxWait = 10 * time.Second

	checkInterval = 100 * time.Millisecond
)

// Load is the demand for a backend's slots.
type Load struct {
	Slots   int
	Waiting int // all requests that wait
	Unfit   int // those among them whose bodies are expected to fit in no buffer
}

// A Monitor watches the transfers of one backend. It is safe for concurrent use.
type Monitor struct {
	// Load must be set before use.
	Load func() Load

	mu        sync.Mutex // also guards the fields of the transfers
	transfers map[*Transfer]struct{}
	timer     *time.Timer // nil when no check is due
	stats     Stats
}

// Stats counts transfers since the start.
type Stats struct{ Streamed, CutOff uint64 }

// Stats returns the counts so far.
func (m *Monitor) Stats() Stats {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.stats
}

// Watch adds a transfer, until its Done. To cut it off, cutOff is called on a goroutine of its own.
func (m *Monitor) Watch(cutOff func()) *Transfer {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.transfers == nil {
		m.transfers = map[*Transfer]struct{}{}
	}
	if m.timer == nil {
		m.timer = time.AfterFunc(checkInterval, m.check)
	}
	t := &Transfer{monitor: m, cutOff: cutOff}
	m.transfers[t] = struct{}{}
	return t
}

// MakeRoom is for a request that is about to wait. It cuts off a transfer if one deserves it.
func (m *Monitor) MakeRoom(slots int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.cutOffSlowest(Load{Slots: slots})
}

// check cuts off at most one transfer for each waiting request.
func (m *Monitor) check() {
	load := m.Load()
	m.mu.Lock()
	defer m.mu.Unlock()
	for load.Waiting > 0 && m.cutOffSlowest(load) {
		load.Waiting--
		load.Unfit = min(load.Unfit, load.Waiting)
	}
	if len(m.transfers) > 0 {
		m.timer.Reset(checkInterval)
	} else {
		m.timer = nil
	}
}

// cutOffSlowest acts only if the transfers that are held up hold, or wait for, more than half the slots.
func (m *Monitor) cutOffSlowest(load Load) bool {
	if 2*(len(m.transfers)+load.Unfit) <= load.Slots {
		return false
	}
	var slowest *Transfer
	now, lowest, heldUp := time.Now(), float64(MinRate), load.Unfit
	for t := range m.transfers {
		rate := t.rate(now)
		if t.streamed || rate < MinRate {
			heldUp++
		}
		if rate < lowest {
			slowest, lowest = t, rate
		}
	}
	if slowest == nil || 2*heldUp <= load.Slots {
		return false
	}
	delete(m.transfers, slowest)
	m.stats.CutOff++
	go slowest.cutOff()
	return true
}
