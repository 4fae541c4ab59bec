package limit

import (
	"slices"
	"time"

	"sluice/limit/internal/batch"
	"sluice/limit/internal/script"
	"sluice/scripts"
)

// A receipt is what one charge has spent so far.
type receipt struct {
	store      *batch.Store // that took the charge; nil if it was not spent
	cost       int64        // as last settled
	stamp      float64      // names the count in the store that took the last units
	returnable int64        // the units in that count
	owed       int64        // the units that went to Redis by way of the ledger
	owedAt     time.Time
}

// Settle corrects each charge i of an admitted request to its real cost, cost(i), and
// returns when the store has done so. Less than before gives the difference back, so
// zero is a refund. More charges the rest, even into debt. A cost that is unchanged or
// negative, or a nil function, corrects nothing. A sliding window takes any cost above
// zero as the reserved one, and a concurrency limit takes none.
//
// A limit with CountLater has spent nothing so far, and any call that charges it may start
// its ban. A metered quota is corrected in the period that admitted the request.
//
// Settle may be called again, and then corrects from the last costs. Only the first
// call starts the ban of a Refundable limit that the request has used up. If Redis has
// failed, it gets only the corrections of quotas, when it is back.
func (d *Decision) Settle(cost func(i int) int64) {
	l := d.limiter
	if l == nil {
		return
	}
	ops := d.settlements(l, cost)
	d.send(l, ops)
	for i := range ops {
		op := &ops[i]
		bucket := l.bucket(&d.charges[op.Index])
		if op.Action != scripts.ActionSpend && op.Action != scripts.ActionBanIfEmpty {
			l.refusals.Forget(bucket)
			continue
		}
		if l.refusals.Changed(bucket); op.Action != scripts.ActionSpend {
			continue
		}
		r := &d.receipts[op.Index]
		if op.Token != r.stamp { // the count that took the earlier units has ended
			r.stamp, r.returnable = op.Token, 0
		}
		r.returnable += op.Cost
		if l.isFallback(r.store) {
			l.owe(r, op)
		}
	}
}

// settlements returns the ops that settle d. A simulation has no Limiter.
func (d *Decision) settlements(l *Limiter, cost func(i int) int64) []script.Op {
	ops := d.scratch[:0]
	for i := range d.ops {
		op, r := &d.ops[i], &d.receipts[d.ops[i].Index]
		if r.store == nil || op.Limit.Algorithm == scripts.Concurrency {
			continue
		}
		settled := r.realCost(op, cost)
		if settled > r.cost {
			ops = append(ops, r.followUp(op, scripts.ActionSpend, settled-r.cost))
		} else if settled < r.cost {
			ops = r.appendGive(ops, l, op, r.cost-settled)
		}
		mayUseUp := settled > r.cost
		if !op.Limit.CountLater {
			mayUseUp = !d.bansJudged && settled > 0 && op.State.Remaining+op.Cost-settled < op.Cost
		}
		if r.cost = settled; mayUseUp && op.Limit.Refundable && op.Limit.Bans() {
			ops = append(ops, r.followUp(op, scripts.ActionBanIfEmpty, op.Cost))
		}
	}
	d.scratch, d.bansJudged = ops, true
	return ops
}

// realCost returns what the charge should cost from now on.
func (r *receipt) realCost(charge *script.Op, cost func(i int) int64) int64 {
	if cost == nil {
		return r.cost
	}
	switch units := cost(charge.Index); {
	case units < 0:
		return r.cost
	case units > 0 && charge.Limit.Algorithm == scripts.SlidingWindow:
		return charge.Cost
	default:
		return min(units, maxUnits)
	}
}

// followUp returns an op for the charge's bucket.
func (r *receipt) followUp(charge *script.Op, action scripts.Action, units int64) script.Op {
	op := *charge
	op.Action, op.Cost, op.Token, op.Attached, op.Renewed = action, units, r.stamp, "", false
	return op
}

// appendGive takes units off what Redis is owed, and appends the op that gives them back in the store.
func (r *receipt) appendGive(ops []script.Op, l *Limiter, charge *script.Op, units int64) []script.Op {
	if unowed := min(units, r.owed); unowed > 0 {
		l.owed.AddUnits(charge, -unowed, r.owedAt)
		if r.owed -= unowed; !l.isFallback(r.store) { // only the fallback has counted them as well
			units -= unowed
		}
	}
	units = min(units, r.returnable)
	r.returnable -= units
	return append(ops, r.followUp(charge, scripts.ActionGive, units))
}

// owe notes that Redis has missed the op's units, if they are a quota's.
func (l *Limiter) owe(r *receipt, op *script.Op) {
	if op.Limit.Algorithm != scripts.Quota || op.Cost == 0 {
		return
	}
	now := l.clock()
	if op.Metered && r.stamp < op.Limit.Periods(now).Start() { // the request's period has ended
		now = time.UnixMicro(int64(r.stamp))
	}
	if l.owed.AddUnits(op, op.Cost, now) {
		if float64(r.owedAt.UnixMicro()) < op.Limit.Periods(now).Start() {
			r.owed = 0 // units of a past period cannot be given back
		}
		r.owed, r.owedAt = r.owed+op.Cost, now
	}
}

// undo gives back what a request spent in other cluster slots before it was refused.
func (d *Decision) undo(l *Limiter) {
	d.scratch = d.scratch[:0]
	for i := range d.ops {
		if op, r := &d.ops[i], &d.receipts[d.ops[i].Index]; r.cost > 0 {
			d.scratch = r.appendGive(d.scratch, l, op, op.Cost)
			if state := &d.States[op.Index]; *state == op.State {
				state.Remaining = min(state.Remaining+op.Cost, op.Limit.Capacity+state.Granted)
			}
		}
	}
	d.send(l, d.scratch)
}

// send carries out ops, each in the store that took its charge, and reorders them. It
// returns no failure: the store has logged it, Redis gets releases and quota corrections
// later, and other corrections are lost. Units that were not spent are taken out of their op.
func (d *Decision) send(l *Limiter, ops []script.Op) {
	if len(ops) == 0 {
		return
	}
	local := 0
	for i, op := range ops {
		if d.receipts[op.Index].store == l.local {
			copy(ops[local+1:i+1], ops[local:i]) // a bucket's ops must keep their order
			ops[local] = op
			local++
		}
	}
	_ = l.local.DoAll(&d.job, ops[:local], nil)
	l.refunds.finish(l.local, ops[:local])
	if l.redis == nil {
		d.noteUsage(l, ops)
	}
	if local == len(ops) {
		return
	}
	_ = l.main.DoAll(&d.job, ops[local:], func(failed *batch.Job) {
		l.owed.Postpone(failed)
		l.unlisted.addAll(d.charges, failed.Ops)
		l.countLocally(failed.Ops)
		for i := range failed.Ops {
			if op := &failed.Ops[i]; op.Action == scripts.ActionSpend {
				if !failed.MayHaveRun {
					l.owe(&d.receipts[op.Index], op)
				}
				op.Cost = 0
			}
		}
	})
	l.refunds.finish(l.main, ops[local:])
	d.noteUsage(l, ops[local:])
}

// countLocally gives the local store the counted responses that Redis has failed to take,
// since it decides the client's next requests.
func (l *Limiter) countLocally(failed []script.Op) {
	if l.failsLocally() {
		counted := slices.DeleteFunc(slices.Clone(failed), func(op script.Op) bool {
			return !op.Limit.CountLater || op.Action == scripts.ActionGive
		})
		_ = l.local.DoAll(new(batch.Job), counted, nil)
	}
}
