package backend

import (
	"context"
	"errors"
	"time"

	"sluice/proxy/backend/queue"
	"sluice/proxy/backend/slow"
)

// MaxDelayed caps the requests that wait out a Delay at one time, in all pools of a Set.
const MaxDelayed = 10_000

// admit checks a request, takes in its body, waits out its delay and gets it a slot.
func (p *Pool) admit(s *sender) error {
	o := &s.request
	if err := o.check(); err != nil {
		return err
	}
	var due time.Time
	if o.Delay > 0 {
		due = time.Now().Add(o.Delay) // the time spent on reading the body counts
	}
	unfit, err := p.receiveBody(o)
	if err == nil && o.Delay > 0 {
		err = p.delay(o, due)
	}
	if err == nil {
		err = p.takeSlot(s, unfit)
	}
	if err != nil {
		return err
	}
	if o.upload != nil {
		s.startUpload(unfit)
	}
	return o.abort.cause() // the slot may be one that the same block has just freed
}

func (p *Pool) delay(o *outgoing, due time.Time) error {
	defer p.shared.delayed.Add(-1)
	if p.shared.delayed.Add(1) > MaxDelayed {
		return ErrTooManyDelayed
	}
	ctx := p.startWaiting(o)
	select {
	case <-time.After(time.Until(due)):
		return nil
	case <-ctx.Done():
		return whyWaitEnded(ctx)
	}
}

// takeSlot gets a request through its gate, if it has one, and then a slot.
func (p *Pool) takeSlot(s *sender, unfitUpload bool) error {
	o, timeout := &s.request, p.settings.Load().QueueTimeout
	for {
		var inGate queue.Slot
		var err error
		gate := p.gateOf(o, unfitUpload)
		if gate != nil {
			if inGate, err = p.awaitSlot(gate, o, &timeout); err != nil {
				return err
			}
		}
		inQueue, err := p.awaitSlot(&p.queue, o, &timeout)
		if err != nil || p.gateOf(o, unfitUpload) == gate {
			s.slot.hold(inQueue, inGate)
			return err
		}
		inQueue.Release() // the target was marked during the wait
		inGate.Release()
	}
}

// gateOf returns nil for a request that goes straight to the queue.
func (p *Pool) gateOf(o *outgoing, unfitUpload bool) *queue.Queue {
	switch size := p.targets.SizeOf(o.Target); {
	case unfitUpload || size == slow.Unfit:
		return &p.unfit
	case size == slow.Large && !o.Turn.Priority:
		return &p.large
	}
	return nil
}

// awaitSlot takes the time that it waits off timeout.
func (p *Pool) awaitSlot(q *queue.Queue, o *outgoing, timeout *time.Duration) (queue.Slot, error) {
	if granted, err := q.TryAcquire(o.Turn); granted.Held() || err != nil {
		return granted, err
	}
	p.transfers.MakeRoom(p.settings.Load().MaxInFlight)
	ctx, start := p.startWaiting(o), time.Now()
	granted, err := q.Acquire(ctx, o.Turn, *timeout)
	if *timeout -= time.Since(start); err != nil && errors.Is(err, ctx.Err()) {
		err = whyWaitEnded(ctx)
	}
	return granted, err
}

// startWaiting returns a context that is done when the request need wait no more: its
// client has left, its body is broken, or it has been aborted.
func (p *Pool) startWaiting(o *outgoing) context.Context {
	ctx := o.waitContext()
	o.abort.setWake(func() { o.endWait(nil) })
	// Until the body has been read, net/http cannot notice that an HTTP/1 client hangs up.
	if o.upload != nil && o.ahead == nil && o.in.ProtoMajor == 1 {
		p.startReadAhead(o)
	}
	return ctx
}

func whyWaitEnded(ctx context.Context) error {
	if broken, ok := errors.AsType[uploadError](context.Cause(ctx)); ok {
		return broken
	}
	return errClientLeft
}
