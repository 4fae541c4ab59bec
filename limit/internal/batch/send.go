package batch

import (
	"context"
	"runtime"
	"time"
)

// slowRoundTrip is the round trip from which a second batch need not wait for the first.
const slowRoundTrip = 500 * time.Microsecond

// startSender starts a sender if the queue should go now. The caller holds mu.
func (b *Batcher) startSender() {
	if !b.due() {
		return
	}
	b.starting = true
	if b.idle > 0 {
		b.idle--
		b.wake <- struct{}{}
	} else {
		go b.send()
	}
}

// due reports whether the queue should go without waiting for a batch to return.
func (b *Batcher) due() bool {
	switch {
	case b.starting || b.paused || len(b.queue) == 0:
		return false
	case len(b.inFlight) == 0:
		return true
	case b.Timeout == 0 || len(b.inFlight) >= MaxInFlight:
		return false
	}
	return b.ops >= MaxOps || b.trip.least >= slowRoundTrip && time.Since(b.lastSent) >= b.trip.least/4
}

// send is a sender's goroutine. It sends one batch each time that it is woken.
func (b *Batcher) send() {
	var mine batch
	for {
		// Yielding lets the requests that are ready to run join this batch. Otherwise the
		// runtime would run the sender first, and a busy process would send tiny batches.
		runtime.Gosched()
		if ctx := b.take(&mine); ctx != nil {
			b.Runner.Run(ctx, mine.calls)
			b.deliver(&mine)
		}
		if !b.waitForWork() {
			return
		}
	}
}

// take fills the batch from the queue. It returns nil if a failure has emptied that, or in a pause.
func (b *Batcher) take(into *batch) context.Context {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.starting = false
	n, ops := 0, 0
	for ; n < len(b.queue) && ops < MaxOps; n++ {
		ops += len(b.queue[n].Ops)
	}
	if n == 0 || b.paused {
		return nil
	}
	into.fill(b.queue[:n], b.BySlot, b.encoder, b.Clock())
	left := copy(b.queue, b.queue[n:])
	clear(b.queue[left:])
	b.queue, b.ops = b.queue[:left], b.ops-ops
	b.inFlight[into] = struct{}{}
	b.lastSent = time.Now()
	into.sent, into.tick = b.lastSent, b.tick
	b.startTicks()
	b.Counters.Batches.Add(1)
	b.Counters.Jobs.Add(uint64(n))
	b.startSender()
	return b.ctx
}

// deliver hands a batch's results to its jobs, unless they were given up on.
func (b *Batcher) deliver(answered *batch) {
	b.mu.Lock()
	_, awaited := b.inFlight[answered]
	delete(b.inFlight, answered)
	if awaited && answered.calls[0].Err == nil {
		b.trip.note(time.Since(answered.sent))
	}
	b.mu.Unlock()
	if !awaited {
		return
	}
	if failed := answered.decode(); failed != nil {
		b.Fail(failed.Err)
	}
	answered.finish()
}

// waitForWork waits until the sender is needed again, and reports false if it never will be.
func (b *Batcher) waitForWork() bool {
	b.mu.Lock()
	if due := b.due(); due || b.closed || b.idle >= MaxInFlight {
		b.starting = b.starting || due
		b.mu.Unlock()
		return due
	}
	b.idle++
	b.mu.Unlock()
	_, open := <-b.wake
	return open
}

// A roundTrip keeps the shortest time that a recent batch took, which measures
// the distance to the store and not the load on this process.
type roundTrip struct {
	least, next time.Duration
	samples     int
}

func (r *roundTrip) note(took time.Duration) {
	if r.samples == 0 || took < r.next {
		r.next = took
	}
	if r.samples++; r.least == 0 || took < r.least {
		r.least = took
	}
	if r.samples == 4096 {
		r.least, r.samples = r.next, 0
	}
}
