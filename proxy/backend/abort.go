package backend

import (
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// A Handle lets another goroutine end a request because its client is now blocked.
// The zero value is ready for one request.
type Handle struct {
	blocked atomic.Bool
	sender  atomic.Pointer[sender]
}

// Block keeps the request from going to a backend from now on. The function that it returns
// ends whatever is under way and frees the slot, without waiting. To end several requests,
// block them all first, or one may be sent in the slot of another.
func (h *Handle) Block() (end func()) {
	h.blocked.Store(true)
	s := h.sender.Load()
	if s == nil {
		return func() {}
	}
	s.request.abort.setCause(errBlocked)
	return func() { go s.abort(errBlocked) }
}

// Blocked reports whether Block has been called.
func (h *Handle) Blocked() bool { return h.blocked.Load() }

func (h *Handle) attach(s *sender) {
	if h.sender.Store(s); h.Blocked() {
		s.request.abort.setCause(errBlocked)
	}
}

// abortState is what the goroutine that aborts a request shares with the one that serves it.
type abortState struct {
	reason atomic.Pointer[error]

	mu       sync.Mutex
	wake     func() // ends the present wait, if the lease's watchdog cannot; it may be nil
	relaying bool   // the client is getting the backend's response, so it can get no other
	over     bool   // the ResponseWriter must not be touched again
}

// cause is nil unless the request has been aborted.
func (a *abortState) cause() error {
	if reason := a.reason.Load(); reason != nil {
		return *reason
	}
	return nil
}

func (a *abortState) setCause(cause error) { a.reason.CompareAndSwap(nil, &cause) }

// setWake calls wake at once if the request has been aborted.
func (a *abortState) setWake(wake func()) {
	a.mu.Lock()
	a.wake = wake
	a.mu.Unlock()
	if a.cause() != nil {
		wake()
	}
}

func (a *abortState) startRelaying() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.relaying = true
}

// finish leaves the client alone from now on, and returns the cause of an abort that came before.
func (a *abortState) finish() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.over = true
	return a.cause()
}

// abort ends the request at whatever stage it is, and frees its slot even if the
// request's own goroutine is stuck. Any goroutine may call it, at any time.
func (s *sender) abort(cause error) {
	a := &s.request.abort
	a.setCause(cause)
	s.lease.watchdog.Expire()
	wake := s.request.interruptClient()
	s.slot.release()
	if wake != nil {
		wake()
	}
}

// pastDeadline interrupts a read or a write at once.
var pastDeadline = time.Unix(1, 0)

// interruptClient fails the reads of the upload and the writes of the response, and returns
// the present wake function. With HTTP/2 it touches only this request's stream.
func (o *outgoing) interruptClient() (wake func()) {
	a := &o.abort
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.over {
		return nil
	}
	client := http.NewResponseController(o.interim.ResponseWriter)
	if o.in.ContentLength != 0 {
		_ = client.SetReadDeadline(pastDeadline) // a broken connection needs none
	}
	if a.relaying {
		_ = client.SetWriteDeadline(pastDeadline)
	}
	return a.wake
}
