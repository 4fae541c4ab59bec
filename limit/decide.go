package limit

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"sluice/limit/internal/batch"
	"sluice/limit/internal/refusals"
	"sluice/limit/internal/script"
)

// Decide spends all the charges or none, and puts the answer in d. A refusal is
// not an error. No two charges may be for the same bucket, and the caller leaves
// them unchanged until it has settled and released d.
func (l *Limiter) Decide(charges []Charge, d *Decision) error {
	d.reset(charges)
	if len(charges) == 0 {
		return nil
	}
	asked := l.clock()
	known := l.findRefusal(charges)
	if states, wait, ok := known.Repeat(d.States, asked); ok {
		d.Allowed, d.Wait, d.States = false, wait, states
		l.remembered.Add(1)
		return nil
	}
	if err := d.prepare(l.main.BySlot); err != nil {
		d.Allowed = false
		return err
	}
	fellBack, err := l.charge(d, known, asked)
	if fellBack {
		l.fallbacks.Add(1)
	}
	if err != nil {
		d.Allowed, d.States = false, d.States[:0]
		return unavailable(err)
	}
	return nil
}

func unavailable(cause error) error {
	if errors.Is(cause, ErrUnavailable) {
		return cause
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, cause)
}

// charge runs d's ops: together or, on a cluster, client by client.
func (l *Limiter) charge(d *Decision, known refusals.Request, asked time.Time) (fellBack bool, err error) {
	for rest := d.ops; len(rest) > 0; {
		group := rest[:l.main.Group(rest)]
		rest = rest[len(group):]
		setActions(group, d.Allowed)

		err := l.main.Do(&d.job, group)
		if err == nil {
			d.takeAnswers(group, l.main)
			d.noteUsage(l, group)
			if (known.KeptForOutage || !d.Allowed) && l.failsLocally() {
				l.noteAnswers(known, d.charges, group)
			}
			continue
		}
		outage := l.redis != nil && batch.IsStoreFault(err)
		if outage {
			fellBack = true
			l.unlisted.addAll(d.charges, group)
			l.owed.Postpone(&d.job)
			if l.onFailure == FailLocal {
				err = l.chargeLocally(d, group)
			}
		}
		switch {
		case err == nil:
		case outage && l.onFailure == FailAllow, !slices.ContainsFunc(group, enforced):
			for i := range group { // they pass unchecked
				d.States[group[i].Index] = State{Remaining: group[i].Limit.Capacity}
			}
			if !d.job.MayHaveRun && d.Allowed { // Postpone has noted the others
				l.owed.NoteUnchecked(group)
			}
		default:
			d.undo(l)
			return fellBack, err
		}
	}

	if !d.Allowed {
		d.undo(l)
		d.keepBuckets(l)
		l.rememberRefusal(known, d, asked)
		return fellBack, nil
	}
	known.Forget()
	l.leases.hold(d)
	if fellBack && l.onFailure == FailAllow {
		d.States = d.States[:0]
	}
	d.limiter = l
	return fellBack, nil
}

func enforced(op script.Op) bool { return !op.Limit.Shadow }

func (l *Limiter) failsLocally() bool { return l.redis != nil && l.onFailure == FailLocal }

// chargeLocally stands in for Redis, and notes the quota that Redis is owed.
func (l *Limiter) chargeLocally(d *Decision, group []script.Op) error {
	// A call that got no answer may have been charged, so it is not owed again.
	missed, now := !d.job.MayHaveRun, l.clock()
	for i := range group {
		c := group[i].Index
		if d.States[c] = l.refusals.InOutage(l.bucket(&d.charges[c]), &group[i], now); d.States[c].Refused {
			setActions(group, false)
		}
	}
	if err := l.local.Do(&d.job, group); err != nil {
		return err
	}
	for i := range group {
		group[i].State = longerRefusal(group[i].State, d.States[group[i].Index])
	}
	d.takeAnswers(group, l.local)
	for i := range group {
		if r := &d.receipts[group[i].Index]; missed && r.cost > 0 {
			l.owe(r, &group[i])
		}
	}
	return nil
}
