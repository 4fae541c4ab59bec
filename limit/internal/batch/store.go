package batch

import (
	"slices"
	"sync"

	"sluice/limit/internal/script"
)

// maxJobOps lets one job settle the largest request, with two ops for each charge.
const maxJobOps = 128

// A Store is a place where buckets live. It sends each job to its client's batcher.
type Store struct {
	BatcherFor func(client script.Tag) *Batcher
	BySlot     bool // only the ops of one client can share a job
	// Retry, if set, may still carry out a job that failed at its batcher.
	Retry func(*Job, error) error
}

// Do carries out ops that can share a job, and waits for them.
func (s *Store) Do(j *Job, ops []script.Op) error {
	j.Ops = ops
	err := s.BatcherFor(ops[0].Key.Tag()).Do(j)
	if err != nil && s.Retry != nil {
		return s.Retry(j, err)
	}
	return err
}

// DoAll runs ops that are independent of each other, and reorders them. It
// tries them all, and hands each job that fails to failed, if that is not nil.
// If failed carries the job out elsewhere, that clears its error.
func (s *Store) DoAll(j *Job, ops []script.Op, failed func(*Job)) (err error) {
	if s.BySlot {
		slices.SortStableFunc(ops, func(a, b script.Op) int {
			x, y := a.Key.Tag(), b.Key.Tag()
			return slices.Compare(x[:], y[:])
		})
	}
	run := func(j *Job, ops []script.Op) {
		if j.Err = s.Do(j, ops); j.Err != nil && failed != nil {
			failed(j)
		}
	}
	if len(ops) == 0 {
		return nil
	}
	if s.Group(ops) == len(ops) {
		run(j, ops)
		return j.Err
	}
	// Jobs that run side by side share their trips to the store.
	var wg sync.WaitGroup
	var once sync.Once
	running := make(chan struct{}, MaxOps)
	for len(ops) > 0 {
		group := ops[:s.Group(ops)]
		ops = ops[len(group):]
		running <- struct{}{}
		wg.Go(func() {
			var j Job
			if run(&j, group); j.Err != nil {
				once.Do(func() { err = j.Err })
			}
			<-running
		})
	}
	wg.Wait()
	return err
}

// Group returns how many of the first ops can share a job.
func (s *Store) Group(ops []script.Op) int {
	n := min(len(ops), maxJobOps)
	for i := 1; s.BySlot && i < n; i++ {
		if ops[i].Key.Tag() != ops[0].Key.Tag() {
			return i
		}
	}
	return n
}
