package batch

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"sluice/limit/internal/script"
)

const (
	// MaxOps bounds a batch, in ops, and so the time for which it holds Redis.
	MaxOps = 256
	// MaxInFlight bounds the batches in flight to one Redis.
	MaxInFlight = 8
	// maxQueued bounds the jobs that wait for a batch.
	maxQueued = 50_000
)

var (
	// ErrUnavailable is the error of a job whose store is down.
	ErrUnavailable = errors.New("the limit store is unavailable")
	// ErrOverloaded is the error of a job that this process had no means to send.
	ErrOverloaded = errors.New("this instance is overloaded")
	errQueueFull  = fmt.Errorf("%w: too many decisions are waiting", ErrOverloaded)
	ErrClosed     = errors.New("the limiter is closed")
)

// IsStoreFault reports whether a job failed because of its store, and not because of this process.
func IsStoreFault(err error) bool {
	return !errors.Is(err, ErrClosed) && !errors.Is(err, ErrOverloaded)
}

// A Runner runs the script. Every call gets a reply or an error.
type Runner interface {
	Run(ctx context.Context, calls []*script.Call)
}

// A Batcher lets jobs that arrive together share one trip to a store. It has no
// timer: a job waits only for the batches that are in flight already.
type Batcher struct {
	Options
	down atomic.Bool // set by a failure, and cleared by MarkUp

	mu       sync.Mutex
	encoder  *script.Encoder
	queue    []*Job
	ops      int // in queue
	inFlight map[*batch]struct{}
	starting bool // a sender has been started and has not yet taken a batch
	idle     int  // senders that wait on wake
	wake     chan struct{}
	closed   bool
	paused   bool
	ctx      context.Context // ends when the store fails, to stop what is not yet sent
	cancel   context.CancelFunc
	lastSent time.Time
	trip     roundTrip
	tick     uint64 // counts while batches are in flight
	ticking  bool
}

// Counters count the batches that were sent, and the jobs in them.
type Counters struct{ Batches, Jobs atomic.Uint64 }

// Options say where a Batcher sends its jobs.
type Options struct {
	Runner   Runner
	Prefix   string
	Clock    func() time.Time
	Counters *Counters
	BySlot   bool // make one call for each client, as a cluster needs

	// These are for a store that can fail. Without them there is one batch in flight at most.
	Timeout     time.Duration
	PendingWork *PendingWork
	OnFailure   func(cause error) // called once each time that it goes down
}

func New(o Options) *Batcher {
	b := &Batcher{
		Options:  o,
		encoder:  script.NewEncoder(o.Prefix),
		inFlight: map[*batch]struct{}{},
		wake:     make(chan struct{}, 1),
	}
	b.ctx, b.cancel = context.WithCancel(context.Background())
	return b
}

// Do carries out the job and waits for it. It fails at once while the store is down.
func (b *Batcher) Do(j *Job) error {
	if j.done == nil {
		j.done = make(chan struct{}, 1)
	}
	j.Err, j.MayHaveRun = nil, false
	if err := b.enqueue(j); err != nil {
		j.Err = err
		return err
	}
	<-j.done
	return j.Err
}

func (b *Batcher) enqueue(j *Job) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.closed:
		return ErrClosed
	case b.down.Load():
		return ErrUnavailable
	case len(b.queue) >= maxQueued:
		return errQueueFull
	}
	b.queue = append(b.queue, j)
	b.ops += len(j.Ops)
	b.startSender()
	return nil
}

// Fail marks the store as down and fails every job that waits for it.
func (b *Batcher) Fail(cause error) {
	if b.OnFailure == nil {
		return
	}
	b.mu.Lock()
	first := !b.closed && !b.down.Swap(true)
	b.abandon(cause)
	b.mu.Unlock()
	if first {
		b.OnFailure(cause)
	}
}

// abandon fails the jobs in flight and in the queue. The caller holds mu.
func (b *Batcher) abandon(cause error) {
	b.cancel()
	b.ctx, b.cancel = context.WithCancel(context.Background())
	for lost := range b.inFlight {
		for _, j := range lost.jobs {
			j.finish(cause, true)
		}
	}
	for _, j := range b.queue {
		j.finish(cause, false)
	}
	clear(b.inFlight)
	b.queue, b.ops = nil, 0
}

// Pause keeps jobs in the queue until Resume, and returns when no batch is in flight.
func (b *Batcher) Pause() {
	for busy := true; busy; time.Sleep(time.Millisecond) {
		b.mu.Lock()
		b.paused, busy = true, len(b.inFlight) > 0
		b.mu.Unlock()
	}
}

// Resume sends the jobs that Pause has kept.
func (b *Batcher) Resume() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.paused = false
	b.startSender()
}

// Idle reports whether nothing has been sent for so long, although it could have been.
func (b *Batcher) Idle(d time.Duration) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return !b.paused && time.Since(b.lastSent) >= d
}

// MarkUp lets jobs through again.
func (b *Batcher) MarkUp() { b.down.Store(false) }

// Down reports whether the store has failed since the last MarkUp.
func (b *Batcher) Down() bool { return b.down.Load() }

// Close fails the jobs that wait, and all later ones.
func (b *Batcher) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.closed {
		b.closed = true
		b.abandon(ErrClosed)
		b.cancel()
		close(b.wake)
	}
}
