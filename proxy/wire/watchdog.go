package wire

import (
	"sync"
	"time"
)

// Watchdog interrupts a blocking operation that takes too long. Arm it before
// the operation and disarm it after. It is safe for concurrent use.
type Watchdog struct {
	// Interrupt makes the operation return. It runs with the watchdog locked,
	// so never after Disarm has returned.
	Interrupt func()

	mu             sync.Mutex
	timer          *time.Timer
	armed          time.Time // zero when disarmed
	limit, ceiling time.Duration
	conn           *Conn
}

// Arm allows the operation limit from now or, if conn is not nil, from the
// last byte that moves on conn.
func (w *Watchdog) Arm(limit time.Duration, conn *Conn) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.armed, w.limit, w.conn = time.Now(), limit, conn
	if w.timer == nil {
		w.timer = time.AfterFunc(w.allowed(), w.check)
	} else {
		w.timer.Reset(w.allowed())
	}
}

// Disarm ends the watch.
func (w *Watchdog) Disarm() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.armed.IsZero() {
		w.armed, w.conn = time.Time{}, nil
		w.timer.Stop()
	}
}

// Shorten caps the present limit and all later ones.
func (w *Watchdog) Shorten(ceiling time.Duration) {
	w.mu.Lock()
	w.ceiling = ceiling
	w.mu.Unlock()
	w.check()
}

// Expire interrupts the present operation, and any later one.
func (w *Watchdog) Expire() { w.Shorten(time.Nanosecond) }

func (w *Watchdog) allowed() time.Duration {
	if w.ceiling > 0 {
		return min(w.limit, w.ceiling)
	}
	return w.limit
}

func (w *Watchdog) check() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.armed.IsZero() {
		return
	}
	waited := time.Since(w.armed)
	if w.conn != nil {
		waited = min(waited, w.conn.Quiet())
	}
	if left := w.allowed() - waited; left > 0 {
		w.timer.Reset(left)
		return
	}
	w.Interrupt()
}
