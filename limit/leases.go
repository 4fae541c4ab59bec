package limit

import (
	"sync"
	"time"

	"sluice/limit/internal/batch"
	"sluice/limit/internal/script"
	"sluice/scripts"
)

// leaseTerm is how long a concurrency slot lasts unless its holder renews it.
const leaseTerm = 12 * time.Second

// leases are the concurrency slots that this process holds.
type leases struct {
	mu   sync.Mutex
	held map[float64]lease // by token
}

type lease struct {
	store *batch.Store
	renew script.Op
}

// Release frees the request's concurrency slots, and returns when the store has
// done so. Only the first call does anything.
func (d *Decision) Release() {
	if d.limiter == nil || d.released {
		return
	}
	d.released, d.scratch = true, d.appendReleases(d.scratch[:0])
	if len(d.scratch) > 0 {
		d.limiter.leases.drop(d.scratch)
		d.send(d.limiter, d.scratch)
	}
}

func (d *Decision) appendReleases(ops []script.Op) []script.Op {
	for i := range d.ops {
		if op := &d.ops[i]; d.holdsSlot(op) {
			ops = append(ops, d.receipts[op.Index].followUp(op, scripts.ActionGive, 1))
		}
	}
	return ops
}

func (d *Decision) holdsSlot(op *script.Op) bool {
	return op.Limit.Algorithm == scripts.Concurrency && d.receipts[op.Index].store != nil
}

func (s *leases) hold(d *Decision) {
	for i := range d.ops {
		if op := &d.ops[i]; d.holdsSlot(op) {
			r := &d.receipts[op.Index]
			s.mu.Lock()
			s.held[op.Token] = lease{r.store, r.followUp(op, scripts.ActionRenew, 1)}
			s.mu.Unlock()
		}
	}
}

func (s *leases) drop(ops []script.Op) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range ops {
		delete(s.held, ops[i].Token)
	}
}

// renew extends every lease. One that fails is tried again the next time.
func (s *leases) renew() {
	renewals := map[*batch.Store][]script.Op{}
	s.mu.Lock()
	for _, held := range s.held {
		renewals[held.store] = append(renewals[held.store], held.renew)
	}
	s.mu.Unlock()
	for store, ops := range renewals {
		_ = store.DoAll(new(batch.Job), ops, nil)
	}
}
