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

// A Monitor watches the transfers of one backend. It is safe for concurrent use.
type Monitor struct {
	// Load returns the backend's slots, and the requests that wait for one. It must be set before use.
	Load func() (slots, waiting int)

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
	m.cutOffSlowest(slots)
}

// check cuts off at most one transfer for each waiting request.
func (m *Monitor) check() {
	slots, waiting := m.Load()
	m.mu.Lock()
	defer m.mu.Unlock()
	for waiting > 0 && m.cutOffSlowest(slots) {
		waiting--
	}
	if len(m.transfers) > 0 {
		m.timer.Reset(checkInterval)
	} else {
		m.timer = nil
	}
}

// cutOffSlowest acts only if the transfers that are held up hold more than half the slots.
func (m *Monitor) cutOffSlowest(slots int) bool {
	if 2*len(m.transfers) <= slots {
		return false
	}
	var slowest *Transfer
	now, lowest, heldUp := time.Now(), float64(MinRate), 0
	for t := range m.transfers {
		rate := t.rate(now)
		if t.streamed || rate < MinRate {
			heldUp++
		}
		if rate < lowest {
			slowest, lowest = t, rate
		}
	}
	if slowest == nil || 2*heldUp <= slots {
		return false
	}
	delete(m.transfers, slowest)
	m.stats.CutOff++
	go slowest.cutOff()
	return true
}
