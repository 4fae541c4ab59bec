package backend

import (
	"context"
	"errors"
	"time"

	"sluice/proxy/backend/queue"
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

// takeSlot makes an upload that did not fit in a buffer first take one of the places for such uploads.
func (p *Pool) takeSlot(s *sender, unfit bool) (err error) {
	var inQueue, inUploads queue.Slot
	o, timeout := &s.request, p.settings.Load().QueueTimeout
	if unfit {
		start := time.Now()
		if inUploads, err = p.awaitSlot(&p.uploads, o, timeout); err != nil {
			return err
		}
		timeout -= time.Since(start)
	}
	if inQueue, err = p.queue.TryAcquire(o.Turn); err == nil && !inQueue.Held() {
		p.transfers.MakeRoom(p.settings.Load().MaxInFlight)
		inQueue, err = p.awaitSlot(&p.queue, o, timeout)
	}
	s.slot.hold(inQueue, inUploads)
	return err
}

func (p *Pool) awaitSlot(q *queue.Queue, o *outgoing, timeout time.Duration) (queue.Slot, error) {
	if granted, err := q.TryAcquire(o.Turn); granted.Held() || err != nil {
		return granted, err
	}
	ctx := p.startWaiting(o)
	granted, err := q.Acquire(ctx, o.Turn, timeout)
	if err != nil && errors.Is(err, ctx.Err()) {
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
