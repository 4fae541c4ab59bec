package limit

import (
	"cmp"
	"slices"
	"sync"

	"sluice/limit/internal/batch"
	"sluice/limit/internal/script"
	"sluice/scripts"
)

// refunds finishes the refunds from far back in a sliding window. One script call moves
// their units only a step towards the log's end, where they drop out. A bucket's refunds
// go in rounds, and those of one round share their steps. The zero value is ready for use.
type refunds struct {
	mu     sync.Mutex
	latest map[refundKey]*round
}

type refundKey struct {
	store *batch.Store
	key   script.Key
}

// A round gathers refunds until the round before it is done.
type round struct {
	ops     []script.Op
	started bool
	done    chan struct{}
}

// finish returns when those of the ops that the store left unfinished are done, or have failed.
func (r *refunds) finish(store *batch.Store, ops []script.Op) {
	for i := range ops {
		if ops[i].Action == scripts.ActionGiveRest {
			r.join(refundKey{store, ops[i].Key}, ops[i])
		}
	}
}

// join adds the op to the bucket's next round, and runs that if it is the first in it.
func (r *refunds) join(k refundKey, op script.Op) {
	r.mu.Lock()
	before := r.latest[k]
	if before != nil && !before.started {
		before.ops = append(before.ops, op)
		r.mu.Unlock()
		<-before.done
		return
	}
	next := &round{ops: []script.Op{op}, done: make(chan struct{})}
	if r.latest == nil {
		r.latest = map[refundKey]*round{}
	}
	r.latest[k] = next
	r.mu.Unlock()

	if before != nil {
		<-before.done
	}
	r.mu.Lock()
	next.started = true
	r.mu.Unlock()
	giveAll(k.store, next.ops)

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.latest[k] == next {
		delete(r.latest, k)
	}
	close(next.done)
}

// giveAll always moves the oldest refund, and joins it to any other that it meets.
func giveAll(store *batch.Store, ops []script.Op) {
	byStamp := func(a, b script.Op) int { return cmp.Compare(a.Token, b.Token) }
	slices.SortFunc(ops, byStamp)
	var job batch.Job
	for len(ops) > 0 && store.Do(&job, ops[:1]) == nil {
		op := ops[0]
		if ops = ops[1:]; op.Verdict != scripts.VerdictUnfinished {
			continue
		}
		if i, met := slices.BinarySearchFunc(ops, op, byStamp); met {
			ops[i].Cost += op.Cost
		} else {
			ops = slices.Insert(ops, i, op)
		}
	}
}
