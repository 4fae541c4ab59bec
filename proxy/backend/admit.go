package backend

import (
	"context"
	"errors"
	"io"
	"time"

	"sluice/proxy/backend/queue"
)

// MaxDelayed caps the requests that wait out a Delay at one time, in all pools of a Set.
const MaxDelayed = 10_000

// admit checks a request, waits out its delay and gets it a slot.
func (p *Pool) admit(o *outgoing, s *slot) error {
	if !o.wellFormed() {
		return errMalformed
	}
	if o.Delay > 0 {
		if err := p.delay(o); err != nil {
			return err
		}
	}
	// A body in memory goes out in one write with the headers.
	if err := o.readAhead(smallBody, io.Reader.Read); err != nil {
		return err
	}
	var err error
	if s.inQueue, err = p.queue.TryAcquire(o.Turn); err == nil && !s.inQueue.Held() {
		s.inQueue, err = p.awaitSlot(o)
	}
	return err
}

func (p *Pool) delay(o *outgoing) error {
	timer := time.NewTimer(o.Delay) // the time spent on reading the body counts
	defer timer.Stop()
	if err := o.readBeforeWaiting(); err != nil {
		return err
	}
	defer p.delayed.Add(-1)
	if p.delayed.Add(1) > MaxDelayed {
		return ErrTooManyDelayed
	}
	select {
	case <-timer.C:
		return nil
	case <-o.in.Context().Done():
		return errClientLeft
	}
}

func (p *Pool) awaitSlot(o *outgoing) (queue.Slot, error) {
	if err := o.readBeforeWaiting(); err != nil {
		return queue.Slot{}, err
	}
	granted, err := p.queue.Acquire(o.in.Context(), o.Turn, p.settings.Load().QueueTimeout)
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		err = errClientLeft
	}
	return granted, err
}

// slot is a request's place among those in flight, in its pool and at one URL.
type slot struct {
	inQueue  queue.Slot
	endpoint *endpoint
}

// countAt counts the request as in flight at e, or at no URL if e is nil.
func (s *slot) countAt(e *endpoint) {
	if s.endpoint != nil {
		s.endpoint.inFlight.Add(-1)
	}
	if s.endpoint = e; e != nil {
		e.inFlight.Add(1)
	}
}

// release may be called more than once.
func (s *slot) release() {
	s.countAt(nil)
	s.inQueue.Release()
}
