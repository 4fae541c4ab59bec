// Package queue hands out a backend's slots fairly.
//
// Waiting requests form a tree: two classes, the networks of each class, and the
// clients of each network. At each level the branches take turns, measured in the
// backend time that their requests use. So a thousand addresses in one network
// count as one, and cheap requests do not wait behind another client's costly ones.
package queue

import (
	"container/list"
	"context"
	"errors"
	"net/netip"
	"sync"
	"time"
)

// The reasons why a request gets no slot.
var (
	ErrFull    = errors.New("the backend's queue is full")
	ErrTimeout = errors.New("no slot came free within queue_timeout")
	// ErrBusy takes the place of the others for a request that can be challenged.
	ErrBusy = errors.New("the backend is busy")
)

// Config sizes a Queue.
type Config struct {
	Slots     int // 0 is no cap
	Size      int // the requests that may wait
	Challenge bool
}

// A Client says whose turn a request takes.
type Client struct {
	Name     string
	Network  netip.Prefix // the zero value makes the client a network of its own
	Priority bool
	// CanChallenge marks a request that may be sent the challenge rather than wait.
	CanChallenge bool
}

// A Queue is safe for concurrent use. The zero value has no cap.
type Queue struct {
	// OnOverload, if set before use, hears on a goroutine of its own that the backend
	// has become busy or sheds requests.
	OnOverload func(Overload)

	mu       sync.Mutex
	config   Config
	inFlight int
	tree     tree
	load     load
}

// A Slot is the right to have one request at the backend. The zero value is none.
type Slot struct {
	queue  *Queue
	client Client
	start  time.Time // zero without a cap
	turn   turn      // zero if the request did not wait
}

// A waiter is a request in the queue.
type waiter struct {
	client Client
	line   *branch       // its client's
	place  *list.Element // in line.waiters; nil once the wait is over
	first  *time.Timer   // runs while it is first in its line, at a backend with a challenge
	done   chan struct{} // closed when the wait is over
	slot   Slot
	err    error
}

// Configure never turns away a request that is already running or waiting.
func (q *Queue) Configure(c Config) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.config = c; !c.Challenge || c.Slots == 0 {
		q.load.busyUntil = time.Time{}
	}
	q.admit()
}

// Stats is a Queue's state at one moment, and its counts since the start.
type Stats struct {
	InFlight, Waiting int
	Busy              bool
	Shed              uint64 // requests that found the queue full or waited too long
}

// Stats returns the present state.
func (q *Queue) Stats() Stats {
	q.mu.Lock()
	defer q.mu.Unlock()
	return Stats{q.inFlight, q.tree.root.waiting, q.load.busy(), q.load.shed}
}

// TryAcquire takes a slot if the request need not wait. Otherwise the Slot is
// zero, and the error is ErrBusy if the request may not wait either.
func (q *Queue) TryAcquire(c Client) (Slot, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.tryAcquire(c)
}

func (q *Queue) tryAcquire(c Client) (Slot, error) {
	switch {
	case c.CanChallenge && 2*q.inFlight > q.config.Slots && q.load.busy():
		return Slot{}, ErrBusy
	case !q.hasRoom():
		return Slot{}, nil
	}
	return q.newSlot(c), nil
}

func (q *Queue) hasRoom() bool { return q.config.Slots == 0 || q.inFlight < q.config.Slots }

func (q *Queue) newSlot(c Client) Slot {
	q.inFlight++
	slot := Slot{queue: q, client: c}
	if q.config.Slots > 0 {
		slot.start = time.Now()
	}
	return slot
}

// Acquire waits for a slot. The error is ErrFull, ErrTimeout, ErrBusy or that of ctx.
func (q *Queue) Acquire(ctx context.Context, c Client, timeout time.Duration) (Slot, error) {
	q.mu.Lock()
	if slot, err := q.tryAcquire(c); slot.Held() || err != nil {
		q.mu.Unlock()
		return slot, err
	}
	w := q.join(c)
	q.mu.Unlock()

	timer := time.NewTimer(timeout)
	defer timer.Stop()
	var err error
	select {
	case <-w.done:
		return w.slot, w.err
	case <-timer.C:
		err = ErrTimeout
	case <-ctx.Done():
		err = ctx.Err()
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if w.place != nil {
		q.turnAway(w, err)
	}
	return w.slot, w.err
}

// join adds a waiter. If that is one too many, it or another is turned away.
func (q *Queue) join(c Client) *waiter {
	w := &waiter{client: c, done: make(chan struct{})}
	q.tree.add(w)
	if q.tree.root.waiting > q.config.Size {
		q.turnAway(q.tree.leastDeserving(w, q.config.Size), ErrFull)
	}
	q.watchFirst(w.line)
	return w
}

// admit gives the free slots to the waiters whose turn it is.
func (q *Queue) admit() {
	for q.tree.root.waiting > 0 && q.hasRoom() {
		w, turn := q.tree.next()
		w.slot = q.newSlot(w.client)
		w.slot.turn = turn
		q.endWait(w)
	}
}

func (q *Queue) turnAway(w *waiter, err error) {
	if errors.Is(err, ErrFull) || errors.Is(err, ErrTimeout) {
		q.noteShedding()
		if q.config.Challenge && w.client.CanChallenge {
			err = ErrBusy // unlike a bare 503, the challenge brings a browser back
		}
	}
	w.err = err
	q.endWait(w)
}

func (q *Queue) endWait(w *waiter) {
	if w.first != nil {
		w.first.Stop()
	}
	q.tree.remove(w)
	q.watchFirst(w.line)
	close(w.done)
}

// Held reports whether s is a slot that has not been released.
func (s *Slot) Held() bool { return s.queue != nil }

// Release frees the slot, and charges its client the time for which it was held.
// It does nothing to a Slot that is not held.
func (s *Slot) Release() {
	q := s.queue
	if q == nil {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.inFlight--
	// While nobody waits, nobody needs an account.
	if s.turn.line != nil || q.tree.root.waiting > 0 && !s.start.IsZero() {
		q.tree.charge(s.client, s.turn, time.Since(s.start))
	}
	*s = Slot{}
	q.admit()
}
