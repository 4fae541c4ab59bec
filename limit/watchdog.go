package limit

import (
	"fmt"
	"time"
)

// ticksPerTimeout is the watchdog's resolution.
const ticksPerTimeout = 16

// tick waits for one part of the timeout, and then for its turn behind the
// backlog. So time in ticks slows down when the process is overloaded, and a reply
// that is here but not yet read is not taken for a failure of Redis.
func tick(timeout time.Duration, behind *backlog) {
	time.Sleep(timeout / ticksPerTimeout)
	behind.wait()
}

func noAnswer(timeout time.Duration) error { return fmt.Errorf("no answer within %s", timeout) }

// within returns the result of work, or an error if that takes a timeout's ticks.
func within(timeout time.Duration, behind *backlog, work func() error) error {
	result := make(chan error, 2)
	go func() { result <- work() }()
	ended := make(chan struct{})
	defer close(ended)
	go func() {
		for range ticksPerTimeout {
			select {
			case <-ended:
				return
			default:
				tick(timeout, behind)
			}
		}
		result <- noAnswer(timeout)
	}()
	return <-result
}

// A watchdog times out a batcher's jobs, in ticks.
type watchdog struct {
	running bool
	tick    uint64
}

// startWatchdog makes sure that it runs. The caller holds mu.
func (b *batcher) startWatchdog() {
	if b.timeout > 0 && !b.watch.running {
		b.watch.running = true
		go b.keepWatch()
	}
}

// keepWatch runs for as long as there are jobs.
func (b *batcher) keepWatch() {
	for {
		tick(b.timeout, b.backlog)

		b.mu.Lock()
		b.watch.tick++
		oldest := b.oldest()
		if oldest == nil {
			b.watch.running = false
			b.mu.Unlock()
			return
		}
		late := b.watch.tick-oldest.queued >= ticksPerTimeout
		b.mu.Unlock()

		if late {
			b.fail(noAnswer(b.timeout))
		}
	}
}

func (b *batcher) oldest() (oldest *job) {
	if len(b.queue) > 0 {
		oldest = b.queue[0]
	}
	for flying := range b.flying {
		if j := flying.jobs[0]; oldest == nil || j.queued < oldest.queued {
			oldest = j
		}
	}
	return oldest
}
