package limit

import "slices"

// Peek returns the state of each charge's bucket, and spends nothing. Refused
// says whether the charge would be refused now. For buckets whose Redis is down,
// FailLocal gives what this process would answer.
func (l *Limiter) Peek(charges []Charge) ([]State, error) {
	charges = fitCosts(charges)
	states := make([]State, len(charges))
	err := inspect(l.main, charges, actPeek, states, func(failed *job) {
		if l.failsLocally() && l.local.do(failed, failed.lines) == nil {
			for i := range failed.lines {
				ln := &failed.lines[i]
				ln.uphold(l.refusals.standing(&charges[ln.charge], l.clock()))
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return states, nil
}

// Reset clears the charges' buckets and bans, and returns their states before
// that. Other instances stop refusing within a second. While Redis is down it
// clears only what it can reach: it returns ErrUnavailable, and for those buckets
// the states that this process's own counts had.
func (l *Limiter) Reset(charges []Charge) ([]State, error) {
	charges = fitCosts(charges)
	defer func() {
		for i := range charges {
			l.refusals.forgetBucket(&charges[i])
		}
	}()
	states := make([]State, len(charges))
	if l.redis != nil {
		if err := inspect(l.local, charges, actReset, states, nil); err != nil {
			return nil, err
		}
		l.debts.forgive(charges)
	}
	err := inspect(l.main, charges, actReset, states, nil)
	if err != nil && l.redis == nil {
		return nil, err
	}
	return states, err
}

func fitCosts(charges []Charge) []Charge {
	charges = slices.Clone(charges)
	for i := range charges {
		charges[i].Cost = min(max(charges[i].Cost, 1), charges[i].Limit.capacity)
	}
	return charges
}

// inspect carries out the action, and replaces the states for which it gets an answer.
func inspect(s *store, charges []Charge, a action, states []State, failed func(*job)) error {
	lines, err := appendLines(nil, charges)
	if err != nil {
		return err
	}
	for i := range lines {
		lines[i].action, lines[i].state = a, states[i]
	}
	err = s.carryOut(new(job), lines, failed)
	for _, ln := range lines {
		states[ln.charge] = ln.state
	}
	if err != nil {
		return unavailable(err)
	}
	return nil
}
