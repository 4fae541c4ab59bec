package limit

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxBatch bounds a batch, in lines, and so the time for which it holds Redis.
	maxBatch = 256
	// maxFlying bounds the batches in flight to one Redis.
	maxFlying = 8
	// maxQueued bounds the jobs that wait for a batch.
	maxQueued = 50_000
)

var (
	errQueueFull = errors.New("too many decisions are waiting")
	errClosed    = errors.New("the limiter is closed")
)

// A runner runs the script. Every call gets a reply or an error.
type runner interface {
	run(ctx context.Context, calls []*call)
}

// A batcher lets jobs that arrive together share one trip to a store. It has no
// timer: a job waits only for the batches that are in flight already.
type batcher struct {
	batcherOptions
	down atomic.Bool // set by a failure, and cleared by revive

	mu       sync.Mutex
	encoder  *encoder
	queue    []*job
	lines    int // in queue
	flying   map[*batch]struct{}
	starting bool // a sender has been called and has not yet taken a batch
	idle     int  // senders that wait on wake
	wake     chan struct{}
	closed   bool
	ctx      context.Context // ends when the store fails, to stop what is not yet sent
	cancel   context.CancelFunc
	lastSent time.Time
	trip     roundTrip
	watch    watchdog
}

type batcherOptions struct {
	runner   runner
	prefix   string
	clock    func() time.Time
	counters *counters
	bySlot   bool // make one call for each client, as a cluster needs

	// These are for a store that can fail. Without them there is one batch in flight at most.
	timeout   time.Duration
	backlog   *backlog
	onFailure func(cause error) // called once each time that it goes down
}

func newBatcher(o batcherOptions) *batcher {
	b := &batcher{
		batcherOptions: o,
		encoder:        newEncoder(o.prefix),
		flying:         map[*batch]struct{}{},
		wake:           make(chan struct{}, 1),
	}
	b.ctx, b.cancel = context.WithCancel(context.Background())
	return b
}

// do carries out the job and waits for it. It fails at once while the store is down.
func (b *batcher) do(j *job) error {
	if j.done == nil {
		j.done = make(chan struct{}, 1)
	}
	j.err, j.unsure = nil, false
	if err := b.enqueue(j); err != nil {
		j.err = err
		return err
	}
	<-j.done
	return j.err
}

func (b *batcher) enqueue(j *job) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.closed:
		return errClosed
	case b.down.Load():
		return ErrUnavailable
	case len(b.queue) >= maxQueued:
		return errQueueFull
	}
	j.queued = b.watch.tick
	b.queue = append(b.queue, j)
	b.lines += len(j.lines)
	b.startWatchdog()
	b.callSender()
	return nil
}

// fail marks the store as down and fails every job that waits for it.
func (b *batcher) fail(cause error) {
	if b.onFailure == nil {
		return
	}
	b.mu.Lock()
	first := !b.closed && !b.down.Swap(true)
	b.abandon(cause)
	b.mu.Unlock()
	if first {
		b.onFailure(cause)
	}
}

// abandon fails the jobs in flight and in the queue. The caller holds mu.
func (b *batcher) abandon(cause error) {
	b.cancel()
	b.ctx, b.cancel = context.WithCancel(context.Background())
	for lost := range b.flying {
		for _, j := range lost.jobs {
			j.finish(cause, true)
		}
	}
	for _, j := range b.queue {
		j.finish(cause, false)
	}
	clear(b.flying)
	b.queue, b.lines = nil, 0
}

// revive lets jobs through again.
func (b *batcher) revive() { b.down.Store(false) }

func (b *batcher) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.closed {
		b.closed = true
		b.abandon(errClosed)
		b.cancel()
		close(b.wake)
	}
}
