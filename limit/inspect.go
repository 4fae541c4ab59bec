package limit

import (
	"slices"

	"sluice/limit/internal/batch"
	"sluice/limit/internal/script"
	"sluice/scripts"
)

// Peek returns the state of each charge's bucket, and spends nothing. Refused
// says whether the charge would be refused now. For buckets whose Redis is down,
// FailLocal gives what this process would answer.
func (l *Limiter) Peek(charges []Charge) ([]State, error) {
	charges = fitCosts(charges)
	states := make([]State, len(charges))
	err := inspect(l.main, charges, scripts.ActionPeek, states, func(failed *batch.Job) {
		if l.failsLocally() && l.local.Do(failed, failed.Ops) == nil {
			for i := range failed.Ops {
				op := &failed.Ops[i]
				op.State = longerRefusal(op.State, l.refusals.InOutage(l.bucket(&charges[op.Index]), op, l.clock()))
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return states, nil
}

// Reset clears the charges' buckets and bans, and returns their states before
// that. A metered quota keeps its usage, and its allowance grows by as much.
// Other instances stop refusing within a second. While Redis is down it
// clears only what it can reach: it returns ErrUnavailable, and for those buckets
// the states that this process's own counts had.
func (l *Limiter) Reset(charges []Charge) ([]State, error) {
	charges = fitCosts(charges)
	defer func() {
		for i := range charges {
			l.refusals.Forget(l.bucket(&charges[i]))
		}
	}()
	states := make([]State, len(charges))
	if l.redis != nil {
		if err := inspect(l.local, charges, scripts.ActionReset, states, nil); err != nil {
			return nil, err
		}
		for _, c := range charges {
			l.owed.Forget(c.Limit.script.Key(script.Digest(c.Client), c.Scope))
		}
	}
	err := inspect(l.main, charges, scripts.ActionReset, states, nil)
	for i := range charges { // the reset may be the first to keep a count's usage
		if c := &charges[i]; c.Metered && c.Limit.spec.Algorithm == Quota && states[i].Remaining < c.Limit.Capacity() {
			l.list(c)
		}
	}
	if err != nil && l.redis == nil {
		return nil, err
	}
	return states, err
}

func fitCosts(charges []Charge) []Charge {
	charges = slices.Clone(charges)
	for i := range charges {
		charges[i].Cost = min(max(charges[i].Cost, 1), charges[i].Limit.script.Capacity)
	}
	return charges
}

// inspect carries out the action, and replaces the states for which it gets an answer.
func inspect(s *batch.Store, charges []Charge, a scripts.Action, states []State, failed func(*batch.Job)) error {
	ops, err := appendOps(nil, charges)
	if err != nil {
		return err
	}
	for i := range ops {
		ops[i].Action, ops[i].State = a, states[i]
	}
	err = s.DoAll(new(batch.Job), ops, failed)
	for _, op := range ops {
		states[op.Index] = op.State
	}
	if err != nil {
		return unavailable(err)
	}
	return nil
}
