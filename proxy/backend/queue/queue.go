// Package queue caps the requests in flight at a backend. The clients that wait
// for a slot takeSlot turns, so a greedy client delays only itself.
package queue

import (
	"container/heap"
	"container/list"
	"context"
	"errors"
	"sync"
	"time"
)

// Why Acquire gives no slot.
var (
	ErrFull    = errors.New("the backend's queue is full")
	ErrTimeout = errors.New("no slot came free within queue_timeout")
)

// Queue hands out the slots of one backend. The zero value has no cap on them.
type Queue struct {
	mu                sync.Mutex
	slots, size       int // slots is 0 for no cap
	inFlight, waiting int
	clients           map[string]*clientQueue
	turns             list.List // of *clientQueue; the front is served next
	longest           longestFirst
}

// clientQueue holds the waiting requests of one client, and exists while there are any.
type clientQueue struct {
	client  string
	waiters list.List     // of *waiter, oldest first
	turn    *list.Element // in Queue.turns
	index   int           // in Queue.longest
}

// waiter is one waiting request.
type waiter struct {
	owner  *clientQueue
	place  *list.Element // in owner.waiters; nil once the result is sent
	result chan error    // nil grants a slot
}

// Resize sets the number of slots (0 for no cap) and of requests that may wait.
// It never turns away a request that is already running or waiting.
func (q *Queue) Resize(slots, size int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.slots, q.size = slots, size
	q.grantFreeSlots()
}

// Len counts the requests that hold a slot and those that wait for one.
func (q *Queue) Len() (inFlight, waiting int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.inFlight, q.waiting
}

// TryAcquire takes a slot if one is free, in which case nobody is waiting.
func (q *Queue) TryAcquire() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.takeSlot()
}

// Acquire waits for a slot. After a nil error the caller must Release it.
// The error is ErrFull, ErrTimeout or that of ctx.
func (q *Queue) Acquire(ctx context.Context, client string, timeout time.Duration) error {
	w, err := q.join(client)
	if w == nil {
		return err
	}
	timer := time.NewTimer(timeout)
	defer timer.Stop()
	select {
	case err := <-w.result:
		return err
	case <-timer.C:
		err = ErrTimeout
	case <-ctx.Done():
		err = ctx.Err()
	}
	q.mu.Lock()
	if w.place != nil {
		q.endWait(w, err)
	}
	q.mu.Unlock()
	return <-w.result
}

// Release gives a slot back.
func (q *Queue) Release() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.inFlight--
	q.grantFreeSlots()
}

// join returns no waiter if the request gets a slot or is refused at once.
func (q *Queue) join(client string) (*waiter, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.takeSlot() {
		return nil, nil
	}
	c := q.clients[client]
	if q.waiting >= q.size && !q.shedFor(c) {
		return nil, ErrFull
	}
	if c == nil {
		if q.clients == nil {
			q.clients = map[string]*clientQueue{}
		}
		c = &clientQueue{client: client}
		c.turn = q.turns.PushBack(c)
		q.clients[client] = c
		heap.Push(&q.longest, c)
	}
	w := &waiter{owner: c, result: make(chan error, 1)}
	w.place = c.waiters.PushBack(w)
	heap.Fix(&q.longest, c.index)
	q.waiting++
	return w, nil
}

// shedFor drops the newest waiter of the client that has most, to make room in c, which
// is nil for a new client. It declines if c would then have the most itself.
func (q *Queue) shedFor(c *clientQueue) bool {
	length := 1
	if c != nil {
		length += c.waiters.Len()
	}
	if len(q.longest) == 0 || q.longest[0].waiters.Len() <= length {
		return false
	}
	q.endWait(q.longest[0].waiters.Back().Value.(*waiter), ErrFull)
	return true
}

func (q *Queue) takeSlot() bool {
	if q.slots > 0 && q.inFlight >= q.slots {
		return false
	}
	q.inFlight++
	return true
}

func (q *Queue) grantFreeSlots() {
	for q.waiting > 0 && q.takeSlot() {
		c := q.turns.Front().Value.(*clientQueue)
		q.turns.MoveToBack(c.turn)
		q.endWait(c.waiters.Front().Value.(*waiter), nil)
	}
}

func (q *Queue) endWait(w *waiter, result error) {
	c := w.owner
	c.waiters.Remove(w.place)
	w.place = nil
	q.waiting--
	if c.waiters.Len() > 0 {
		heap.Fix(&q.longest, c.index)
	} else {
		heap.Remove(&q.longest, c.index)
		q.turns.Remove(c.turn)
		delete(q.clients, c.client)
	}
	w.result <- result
}
