package batch

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"sluice/limit/internal/script"
	"sluice/scripts"
)

const fakeTimeout = 160 * time.Millisecond

// A fakeStore stands behind a batcher, and answers each batch after a delay on synctest's clock.
type fakeStore struct {
	*Batcher
	t     *testing.T
	limit *script.Limit

	mu       sync.Mutex
	delay    time.Duration
	errs     map[script.Tag]error // what a client's calls fail with
	sizes    []int                // the ops of each batch
	now, top int                  // batches in flight
	failures []error
}

func withFakeStore(t *testing.T, delay time.Duration, bySlot bool, test func(t *testing.T, s *fakeStore)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := &fakeStore{t: t, delay: delay, limit: new(script.Limit)}
		s.Batcher = New(Options{
			Runner: s, Clock: time.Now, Counters: new(Counters), Timeout: fakeTimeout, BySlot: bySlot,
			OnFailure: func(cause error) { s.locked(func() { s.failures = append(s.failures, cause) }) },
		})
		test(t, s)
		s.Close()
		time.Sleep(time.Hour) // for the batches that were given up on
	})
}

func (s *fakeStore) locked(work func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	work()
}

func (s *fakeStore) Run(_ context.Context, calls []*script.Call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	size := 0
	for _, c := range calls {
		size += len(c.Targets)
		c.Reply, c.Err = strings.Repeat("\x00", len(c.Targets)*scripts.AnswerSize), s.errs[script.Tag([]byte(c.Keys[0][3:]))]
	}
	s.sizes, s.now, s.top = append(s.sizes, size), s.now+1, max(s.top, s.now+1)
	delay := s.delay
	s.mu.Unlock()
	time.Sleep(delay)
	s.mu.Lock()
	s.now--
}

// A fakeResult is what became of a job, and how long that took.
type fakeResult struct {
	err    error
	unsure bool
	took   time.Duration
}

func (s *fakeStore) Job(client string) *Job {
	return &Job{Ops: []script.Op{{Action: scripts.ActionLastCharge, Key: s.limit.Key(script.Digest(client), ""), Limit: s.limit, Cost: 1}}}
}

// start returns once the job is on its way.
func (s *fakeStore) start(client string) <-chan fakeResult {
	result := make(chan fakeResult, 1)
	go func() {
		j, began := s.Job(client), time.Now()
		err := s.Do(j)
		result <- fakeResult{err, j.MayHaveRun, time.Since(began)}
	}()
	synctest.Wait()
	return result
}

// flood queues n jobs that nobody waits for.
func (s *fakeStore) flood(n int) {
	for range n {
		j := s.Job("flood")
		j.done = make(chan struct{}, 1)
		equal(s.t, "enqueue", s.enqueue(j), nil)
	}
	synctest.Wait()
}

func (s *fakeStore) expect(sizes string, failures int) {
	s.t.Helper()
	synctest.Wait()
	s.locked(func() {
		equal(s.t, "batches", fmt.Sprint(s.sizes), sizes)
		equal(s.t, "failures", len(s.failures), failures)
	})
}

func TestLoneJobGoesAtOnce(t *testing.T) {
	withFakeStore(t, 0, false, func(t *testing.T, s *fakeStore) {
		for range 3 {
			equal(t, "result", <-s.start("a"), fakeResult{})
		}
		s.expect("[1 1 1]", 0)
	})
}

func TestJobsShareTheNextBatch(t *testing.T) {
	const trip = slowRoundTrip / 2
	withFakeStore(t, trip, false, func(t *testing.T, s *fakeStore) {
		<-s.start("a")
		first, later := s.start("a"), []<-chan fakeResult{s.start("b"), s.start("c"), s.start("a")}
		equal(t, "first", <-first, fakeResult{took: trip})
		for _, result := range later {
			equal(t, "later", <-result, fakeResult{took: 2 * trip})
		}
		s.expect("[1 1 3]", 0)
	})
}

func TestSeveralBatchesFlyWhenFarAway(t *testing.T) {
	const trip = 40 * time.Millisecond
	withFakeStore(t, trip, false, func(t *testing.T, s *fakeStore) {
		<-s.start("a")
		var results []<-chan fakeResult
		for range 4 {
			results = append(results, s.start("a"))
			time.Sleep(trip / 4)
		}
		for _, result := range results {
			equal(t, "result", <-result, fakeResult{took: trip})
		}
		s.expect("[1 1 1 1 1]", 0)
		s.locked(func() { equal(t, "most in flight", s.top, 4) })
	})
}

func TestBatchesAndQueueAreBounded(t *testing.T) {
	withFakeStore(t, time.Microsecond, false, func(t *testing.T, s *fakeStore) {
		s.start("a")
		s.flood((MaxInFlight - 1) * MaxOps)
		s.flood(maxQueued)
		equal(t, "one too many", <-s.start("a"), fakeResult{err: errQueueFull})
		equal(t, "the store's fault", IsStoreFault(errQueueFull), false)
		time.Sleep(time.Second)
		s.locked(func() {
			equal(t, "largest batch", slices.Max(s.sizes), MaxOps)
			equal(t, "most in flight", s.top, MaxInFlight)
			equal(t, "failures", len(s.failures), 0)
		})
		equal(t, "decisions", s.Counters.Jobs.Load(), 1+(MaxInFlight-1)*MaxOps+maxQueued)
	})
}

func TestTimeQueuedIsNoFailureOfTheStore(t *testing.T) {
	withFakeStore(t, fakeTimeout*3/4, false, func(t *testing.T, s *fakeStore) {
		first, second := s.start("a"), s.start("b")
		equal(t, "first", <-first, fakeResult{took: fakeTimeout * 3 / 4})
		equal(t, "second", <-second, fakeResult{took: fakeTimeout * 3 / 2})
		s.expect("[1 1]", 0)
	})
}

func TestPauseHoldsJobsWithoutATimeout(t *testing.T) {
	withFakeStore(t, 10*time.Millisecond, false, func(t *testing.T, s *fakeStore) {
		sent := s.start("a")
		s.Pause()
		equal(t, "answered when Pause returns", len(sent), 1)
		held := s.start("b")
		time.Sleep(time.Second)
		s.Resume()
		equal(t, "held", <-held, fakeResult{took: time.Second + 10*time.Millisecond})
		s.expect("[1 1]", 0)
	})
}

func TestOnlyJobsInFlightWaitForAHungStore(t *testing.T) {
	withFakeStore(t, time.Minute, false, func(t *testing.T, s *fakeStore) {
		sent := s.start("a")
		time.Sleep(fakeTimeout / 2)
		queued := <-s.start("b")
		equal(t, "queued", queued, fakeResult{queued.err, false, fakeTimeout / 2})
		equal(t, "sent", <-sent, fakeResult{queued.err, true, fakeTimeout})
		equal(t, "while down", <-s.start("c"), fakeResult{err: ErrUnavailable})

		s.locked(func() { s.delay = 0 })
		s.MarkUp()
		equal(t, "revived, with the old batch still out", <-s.start("d"), fakeResult{})
		time.Sleep(2 * time.Minute)
		s.expect("[1 1]", 1)
	})
}

func TestBatchWithGoodAndFailedCalls(t *testing.T) {
	cause := errors.New("no")
	for name, c := range map[string]struct {
		err      error
		unsure   bool
		failures int
	}{
		"redirected": {CallError{cause, true, true}, false, 0},
		"refused":    {CallError{cause, true, false}, false, 1},
		"unanswered": {cause, true, 1},
	} {
		t.Run(name, func(t *testing.T) {
			withFakeStore(t, time.Millisecond, true, func(t *testing.T, s *fakeStore) {
				s.errs = map[script.Tag]error{script.Digest("bad"): c.err}
				s.start("first")
				before, bad, after := s.start("a"), s.start("bad"), s.start("b")
				equal(t, "before", (<-before).err, nil)
				equal(t, "bad", <-bad, fakeResult{c.err, c.unsure, 2 * time.Millisecond})
				equal(t, "after", (<-after).err, nil)
				s.expect("[1 3]", c.failures)
			})
		})
	}
}

func TestCloseEndsWaitingJobs(t *testing.T) {
	withFakeStore(t, time.Minute, false, func(t *testing.T, s *fakeStore) {
		sent, queued := s.start("a"), s.start("b")
		s.Close()
		equal(t, "sent", <-sent, fakeResult{err: ErrClosed, unsure: true})
		equal(t, "queued", <-queued, fakeResult{err: ErrClosed})
		equal(t, "later", <-s.start("c"), fakeResult{err: ErrClosed})
		s.expect("[1]", 0)
	})
}

func TestWithin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		taking := func(d time.Duration) error {
			return Within(fakeTimeout, nil, func() error { time.Sleep(d); return nil })
		}
		equal(t, "in time", taking(fakeTimeout-time.Millisecond), nil)
		equal(t, "late", fmt.Sprint(taking(fakeTimeout+time.Millisecond)), "no answer within 160ms")
		time.Sleep(time.Second)
	})
}

// It fails if the sender's yield stops letting ready requests join its batch. It is not
// parallel, as it takes the process down to one thread.
func TestReadyRequestsShareABatch(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	s := &fakeStore{t: t, limit: new(script.Limit)}
	s.Batcher = New(Options{Runner: s, Clock: time.Now, Counters: new(Counters)})
	defer s.Close()
	const requests, rounds = 50, 20
	var wg sync.WaitGroup
	for range requests {
		wg.Go(func() {
			for range rounds {
				_ = s.Do(s.Job("a"))
			}
		})
	}
	wg.Wait()
	if batches := s.Counters.Batches.Load(); batches > requests*rounds/10 {
		t.Errorf("%d jobs took %d batches", requests*rounds, batches)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s = %+v, want %+v", what, got, want)
	}
}
