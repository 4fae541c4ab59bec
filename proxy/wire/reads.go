package wire

import (
	"errors"
	"net"
	"os"
	"sync"
	"time"
)

// reads keeps a connection's read deadline. net/http moves that six times for each request, and
// each move would change a timer. So the socket's own deadline is only ever brought forward, and
// is put right when it has passed too early.
type reads struct {
	mu       sync.Mutex
	released sync.Cond
	deadline time.Time // zero for none
	onSocket time.Time // zero for none
	expired  bool      // deadline is meant as an interruption
	running  int
	held     bool
	wanted   bool // releaseReads has been called since the last deadline was set
}

// HoldReads makes Read wait without asking the socket, until WatchHangUp, SetReadDeadline or Close.
// It is for a client whose request is in, so that net/http reads only to notice a hang-up.
// net/http sets a deadline before it reads the next request.
func (c *Conn) HoldReads() {
	c.reads.mu.Lock()
	defer c.reads.mu.Unlock()
	c.reads.held = c.reads.deadline.IsZero() && !c.reads.wanted
}

// releaseReads undoes HoldReads, also one that is yet to come for the same request.
func (c *Conn) releaseReads() {
	c.reads.mu.Lock()
	defer c.reads.mu.Unlock()
	c.reads.wanted = true
	c.reads.release()
}

func (r *reads) release() {
	if r.held {
		r.held = false
		r.released.Broadcast()
	}
}

// SetReadDeadline is that of a net.Conn.
func (c *Conn) SetReadDeadline(t time.Time) error {
	r := &c.reads
	r.mu.Lock()
	defer r.mu.Unlock()
	r.release()
	r.wanted = r.wanted && t.IsZero()
	r.deadline, r.expired = t, !t.IsZero() && t.Before(c.opened)
	switch {
	case r.expired && r.running == 0:
		return nil
	case !t.IsZero() && (r.onSocket.IsZero() || t.Before(r.onSocket)), !r.onSocket.IsZero() && r.onSocket.Before(c.opened):
		return c.applyReadDeadline()
	}
	return nil
}

func (c *Conn) applyReadDeadline() error {
	c.reads.onSocket = c.reads.deadline
	return c.Conn.SetReadDeadline(c.reads.deadline)
}

// errInterrupted has the form of package net's own error, which net/http looks for.
var errInterrupted = &net.OpError{Op: "read", Err: os.ErrDeadlineExceeded}

func (c *Conn) Read(p []byte) (n int, err error) {
	for again := true; again; again = c.endRead(err) {
		if !c.beginRead() {
			return 0, errInterrupted
		}
		n, err = c.stream.Read(p)
	}
	if n > 0 {
		c.moved.Store(c.age())
	}
	return n, err
}

func (c *Conn) beginRead() (inTime bool) {
	r := &c.reads
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.held {
		r.released.Wait()
	}
	if !r.expired {
		r.running++
	}
	return !r.expired
}

// endRead reports whether the read failed only because the socket's deadline was too early.
func (c *Conn) endRead(err error) (again bool) {
	r := &c.reads
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running--
	if err == nil || r.expired || !errors.Is(err, os.ErrDeadlineExceeded) {
		return false
	}
	return (r.deadline.IsZero() || time.Until(r.deadline) > 0) && c.applyReadDeadline() == nil
}
