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

// startTicks makes sure that timeOutJobs runs. The caller holds mu.
func (b *Batcher) startTicks() {
	if b.Timeout > 0 && !b.ticking {
		b.ticking = true
		go b.timeOutJobs()
	}
}

// timeOutJobs fails the store when the oldest job is late. It runs while there are jobs.
func (b *Batcher) timeOutJobs() {
	for {
		Tick(b.Timeout, b.PendingWork)

		b.mu.Lock()
		b.tick++
		oldest := b.oldest()
		if oldest == nil {
			b.ticking = false
			b.mu.Unlock()
			return
		}
		late := b.tick-oldest.queued >= TicksPerTimeout
		b.mu.Unlock()

		if late {
			b.Fail(noAnswer(b.Timeout))
		}
	}
}

func (b *Batcher) oldest() (oldest *Job) {
	if len(b.queue) > 0 {
		oldest = b.queue[0]
	}
	for inFlight := range b.inFlight {
		if j := inFlight.jobs[0]; oldest == nil || j.queued < oldest.queued {
			oldest = j
		}
	}
	return oldest
}
