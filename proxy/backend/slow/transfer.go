package slow

import "time"

// A Transfer is a body on its way. Only the time that it waits for its client, or for the
// disk, counts toward its speed: a backend that is slow to answer gets no client cut off.
// The methods do nothing on nil, which stands for a body that is not watched.
type Transfer struct {
	monitor  *Monitor
	cutOff   func()
	streamed bool

	waitingSince time.Time // zero between waits
	// These add up the waits since the transfer was last at MinRate.
	waited time.Duration
	bytes  int
}

// Stream records that the body did not fit in a buffer.
func (t *Transfer) Stream() {
	t.update(func() {
		t.streamed = true
		t.monitor.stats.Streamed++
	})
}

// StartWait records that the transfer waits to move some bytes.
func (t *Transfer) StartWait() { t.update(func() { t.waitingSince = time.Now() }) }

// EndWait records that so many have moved.
func (t *Transfer) EndWait(bytes int) {
	t.update(func() {
		t.waited, t.bytes, t.waitingSince = t.waited+time.Since(t.waitingSince), t.bytes+bytes, time.Time{}
		if float64(t.bytes) >= MinRate*t.waited.Seconds() {
			t.waited, t.bytes = 0, 0
		} else if t.waited > maxWait {
			t.waited, t.bytes = t.waited/2, t.bytes/2
		}
	})
}

// Done ends the watch. It may be called more than once.
func (t *Transfer) Done() { t.update(func() { delete(t.monitor.transfers, t) }) }

func (t *Transfer) update(change func()) {
	if t != nil {
		t.monitor.mu.Lock()
		defer t.monitor.mu.Unlock()
		change()
	}
}

// rate is in bytes a second. It is MinRate for a transfer that has not been slower for minWait.
func (t *Transfer) rate(now time.Time) float64 {
	waited := t.waited
	if !t.waitingSince.IsZero() {
		waited += now.Sub(t.waitingSince)
	}
	if waited < minWait {
		return MinRate
	}
	return float64(t.bytes) / waited.Seconds()
}
