// Package owed keeps what Redis missed while it was down, and sends it when Redis is
// back: quota units that were admitted locally, quota refunds and slot releases.
package owed

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"sluice/limit/internal/batch"
	"sluice/limit/internal/script"
	"sluice/scripts"
)

// maxDebts bounds a Ledger, apart from the quotas of metered clients, whom nobody can make more of.
const maxDebts = 100_000

// A Ledger holds the ops that Redis has yet to get. The zero value is empty, and it
// is safe for concurrent use.
type Ledger struct {
	mu    sync.Mutex
	debts map[debtID]debt

	uncounted atomic.Uint64
}

type debtID struct {
	key    script.Key
	action scripts.Action // ActionAdd, or ActionGive for what Redis itself had taken
	lease  float64        // names a concurrency slot

	// A metered client's usage is kept for every period, so it has a debt for each.
	metered *script.Limit
	period  float64 // for ActionAdd its start, and for ActionGive the stamp
}

type debt struct {
	limit *script.Limit
	units int64   // negative for refunds of units that were added already
	token float64 // for ActionAdd the time of the last unit, and for ActionGive the stamp
}

// AddUnits notes units of the op's quota that were spent at the given time or, if
// negative, takes such units back. It reports whether it kept them.
func (l *Ledger) AddUnits(op *script.Op, units int64, at time.Time) bool {
	return l.add(debtID{key: op.Key, action: scripts.ActionAdd}, op.Metered, debt{op.Limit, units, float64(at.UnixMicro())})
}

// add merges a debt with the bucket's earlier one. If they belong to different counts
// or periods, only the later is kept, unless the client is metered. It reports whether it kept the new one.
func (l *Ledger) add(id debtID, metered bool, more debt) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if metered && more.limit.Algorithm == scripts.Quota {
		if id.metered, id.period = more.limit, more.token; id.action == scripts.ActionAdd {
			id.period = more.limit.Periods(time.UnixMicro(int64(more.token))).Start()
		}
	}
	old, known := l.debts[id]
	latest := max(old.token, more.token)
	oldestKept := latest
	if id.action == scripts.ActionAdd {
		oldestKept = more.limit.Periods(time.UnixMicro(int64(latest))).Start()
	}
	if more.token < oldestKept {
		return false
	}
	if !known && !metered && len(l.debts) >= maxDebts {
		if id.lease == 0 {
			l.noteUncounted(more.units)
		}
		return false
	}
	if old.token >= oldestKept {
		more.units, more.token = more.units+old.units, latest
	}
	if l.debts == nil {
		l.debts = map[debtID]debt{}
	}
	l.debts[id] = more
	return true
}

// Postpone keeps what Redis should still get of a job that failed: a quota's units
// and refunds that surely did not arrive, and the release of a slot that it may hold.
// To release twice does no harm.
func (l *Ledger) Postpone(failed *batch.Job) {
	if failed.MayHaveRun {
		l.NoteUnchecked(failed.Ops)
	}
	if known := batch.AsCallError(failed.Err); known.OnlyThisCall && !known.NotRun {
		return // the script itself failed, and would again
	}
	for i := range failed.Ops {
		op := &failed.Ops[i]
		id, missed := debtID{key: op.Key, action: op.Action}, debt{op.Limit, op.Cost, op.Token}
		give, add := op.Action == scripts.ActionGive, op.Action == scripts.ActionAdd
		switch algorithm := op.Limit.Algorithm; {
		case algorithm == scripts.Quota && (give || add) && !failed.MayHaveRun:
			l.add(id, op.Metered, missed)
		case algorithm == scripts.Concurrency && (give || op.Action.IsCharge() && failed.MayHaveRun):
			id.action, id.lease = scripts.ActionGive, op.Token
			l.add(id, false, missed)
		}
	}
}

// NoteUnchecked counts the quota units of ops that Redis lacks or may lack, and will not be sent again.
func (l *Ledger) NoteUnchecked(ops []script.Op) {
	for i := range ops {
		if op := &ops[i]; op.Limit.Algorithm == scripts.Quota && changesCount(op.Action) {
			l.noteUncounted(op.Cost)
		}
	}
}

func changesCount(a scripts.Action) bool {
	return a.Spends() || a == scripts.ActionGive || a == scripts.ActionAdd
}

func (l *Ledger) noteUncounted(units int64) { l.uncounted.Add(uint64(max(units, -units))) }

// Uncounted returns the quota units by which Redis may be wrong: those that did not fit in
// the Ledger, those that passed unchecked, and those of calls that got no answer and so cannot be repeated.
func (l *Ledger) Uncounted() uint64 { return l.uncounted.Load() }

// Forget drops the units that are owed for a bucket, unless its usage is kept.
func (l *Ledger) Forget(key script.Key) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.debts, debtID{key: key, action: scripts.ActionAdd})
}

// take removes the debts of the selected clients, and returns them as ops.
func (l *Ledger) take(selected func(script.Tag) bool) (ops []script.Op) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for id, d := range l.debts {
		if !selected(id.key.Tag()) {
			continue
		}
		delete(l.debts, id)
		if d.units != 0 {
			ops = append(ops, script.Op{Action: id.action, Metered: id.metered != nil, Key: id.key, Limit: d.limit, Cost: d.units, Token: d.token})
		}
	}
	if len(l.debts) == 0 {
		l.debts = nil // a map keeps its memory
	}
	return ops
}

// Repay sends the store what its live shards are owed. It sends one batch at a time,
// so that a fleet that recovers at once does not swamp Redis.
func (l *Ledger) Repay(store *batch.Store) {
	ops := l.take(func(client script.Tag) bool { return !store.BatcherFor(client).Down() })
	for some := range slices.Chunk(ops, batch.MaxOps) {
		_ = store.DoAll(new(batch.Job), some, l.Postpone)
	}
}

// TakeUnits empties the Ledger, and returns the ops that add units, with their sum. Refunds
// mean nothing outside Redis, so they go uncounted.
func (l *Ledger) TakeUnits() (adds []script.Op, units int64) {
	for _, op := range l.take(func(script.Tag) bool { return true }) {
		if op.Action == scripts.ActionAdd && op.Cost > 0 {
			adds, units = append(adds, op), units+op.Cost
		} else if op.Limit.Algorithm == scripts.Quota {
			l.noteUncounted(op.Cost)
		}
	}
	return adds, units
}
