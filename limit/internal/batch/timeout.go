package batch

import (
	"fmt"
	"time"
)

// TicksPerTimeout is the number of ticks in which a timeout is counted.
const TicksPerTimeout = 16

// Tick sleeps for one part of the timeout, and then waits for the process's pending
// work. Ticks therefore slow down when the process is overloaded, and a reply that
// has arrived but is not yet read is not taken for a failure of Redis.
func Tick(timeout time.Duration, pending *PendingWork) {
	time.Sleep(timeout / TicksPerTimeout)
	pending.Wait()
}

func noAnswer(timeout time.Duration) error { return fmt.Errorf("no answer within %s", timeout) }

// Within returns the result of work, or an error if that takes a timeout's ticks.
func Within(timeout time.Duration, pending *PendingWork, work func() error) error {
	result := make(chan error, 2)
	go func() { result <- work() }()
	ended := make(chan struct{})
	defer close(ended)
	go func() {
		for range TicksPerTimeout {
			select {
			case <-ended:
				return
			default:
				Tick(timeout, pending)
			}
		}
		result <- noAnswer(timeout)
	}()
	return <-result
}

// startTicks makes sure that timeOutBatches runs. The caller holds mu.
func (b *Batcher) startTicks() {
	if b.Timeout > 0 && !b.ticking {
		b.ticking = true
		go b.timeOutBatches()
	}
}

// timeOutBatches fails the store when a batch is late. It runs while any is in flight.
// Time in the queue does not count: a long queue is this process's trouble, not the store's.
func (b *Batcher) timeOutBatches() {
	for ticking := true; ticking; {
		Tick(b.Timeout, b.PendingWork)

		b.mu.Lock()
		b.tick++
		late := false
		for sent := range b.inFlight {
			late = late || b.tick-sent.tick >= TicksPerTimeout
		}
		ticking = len(b.inFlight) > 0
		b.ticking = ticking
		b.mu.Unlock()

		if late {
			b.Fail(noAnswer(b.Timeout))
		}
	}
}
