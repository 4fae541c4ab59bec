// Package batch lets jobs that arrive together share one trip to a store, and
// times them out when the store does not answer.
package batch

import (
	"errors"
	"time"

	"sluice/limit/internal/script"
)

// A Job is a group of ops that the script carries out together.
type Job struct {
	Ops []script.Op
	Err error
	// MayHaveRun is set with Err if the script may have run all the same.
	MayHaveRun bool

	done chan struct{}
	call *script.Call
}

// finish hands the job back to its owner, who may reuse it at once.
func (j *Job) finish(err error, mayHaveRun bool) {
	j.Err, j.MayHaveRun = err, mayHaveRun
	j.done <- struct{}{}
}

// A batch is the jobs that share one trip to a store, and the script calls that
// carry them. Its memory is reused.
type batch struct {
	jobs  []*Job
	calls []*script.Call
	sent  time.Time
	tick  uint64 // the batcher's, when it was sent

	allocated []*script.Call
	bySlot    map[script.Tag]*script.Call
}

// fill encodes the jobs as one call or, by slot, as one call for each client.
func (b *batch) fill(jobs []*Job, bySlot bool, e *script.Encoder, now time.Time) {
	b.jobs = append(b.jobs[:0], jobs...)
	if b.bySlot == nil {
		b.bySlot = map[script.Tag]*script.Call{}
	}
	clear(b.bySlot)
	b.calls = nil
	var c *script.Call
	for _, j := range jobs {
		if bySlot {
			slot := j.Ops[0].Key.Tag()
			if c = b.bySlot[slot]; c == nil {
				c = b.addCall()
				b.bySlot[slot] = c
			}
		} else if c == nil {
			c = b.addCall()
		}
		j.call = c
		for i := range j.Ops {
			c.Ops = append(c.Ops, &j.Ops[i])
		}
	}
	for _, c := range b.calls {
		e.Encode(c, now)
	}
}

func (b *batch) addCall() *script.Call {
	n := len(b.calls)
	if n == len(b.allocated) {
		b.allocated = append(b.allocated, new(script.Call))
	}
	b.calls = b.allocated[:n+1]
	c := b.calls[n]
	c.Ops = c.Ops[:0]
	return c
}

// decode hands the replies to the ops. It returns a call whose failure is the
// store's, if there is one. The other calls stand all the same.
func (b *batch) decode() (failed *script.Call) {
	for _, c := range b.calls {
		if c.Err = c.Decode(); c.Err != nil && !AsCallError(c.Err).OnlyThisCall {
			failed = c
		}
	}
	return failed
}

func (b *batch) finish() {
	for _, j := range b.jobs {
		err := j.call.Err
		j.finish(err, err != nil && !AsCallError(err).NotRun)
	}
}

// A CallError is a failed call's error, with what the store knows about its effect.
type CallError struct {
	Err          error
	NotRun       bool // the script surely wrote nothing
	OnlyThisCall bool // the store is well, and only this call failed
}

func (e CallError) Error() string { return e.Err.Error() }
func (e CallError) Unwrap() error { return e.Err }

// AsCallError returns the CallError in err, or the zero one.
func AsCallError(err error) CallError {
	known, _ := errors.AsType[CallError](err)
	return known
}
