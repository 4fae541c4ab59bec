package limit

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// MaxCharges is the most limits that one request can meet.
const MaxCharges = 64

// A Charge asks for Cost units from one bucket of a limit.
type Charge struct {
	Limit *Limit
	// Client is who pays, or empty for a bucket that everyone shares. It may be any
	// text: the store sees only a digest.
	Client string
	// Scope splits a client's bucket, by route for instance. On a cluster it
	// does not change the slot, so all of a client's charges stay atomic.
	Scope string
	// Cost is from 1 to the limit's capacity. A concurrency limit counts 1 whatever it is.
	Cost int64
	// Metered marks a paying client, whose quota the embedded store evicts last.
	// Such buckets escape some bounds, so clients must not be able to make more of them.
	Metered bool
}

// A State is one bucket as a decision left it.
type State struct {
	Refused   bool // the charge does not fit; a shadow limit says so but refuses nothing
	Banned    bool
	Remaining int64
	Reset     time.Duration // until the bucket is whole again or, if Refused, until the charge fits
}

// A Decision is the answer to one request, and the receipt for what it spent.
// Reusing one saves allocations. It is not safe for concurrent use.
type Decision struct {
	Allowed bool
	Delay   time.Duration // how long to hold an admitted request
	Wait    time.Duration // how long until a refused one would be admitted
	States  []State       // one for each charge; none if FailAllow admitted the request unchecked

	limiter  *Limiter // nil when there is nothing to settle or release
	charges  []Charge
	lines    []line
	scratch  []line
	job      job
	settled  bool
	released bool
}

// Decide spends all the charges or none, and puts the answer in d. A refusal is
// not an error. No two charges may be for the same bucket, and the caller leaves
// them unchanged until it has settled and released d.
func (l *Limiter) Decide(charges []Charge, d *Decision) error {
	d.reset(charges)
	if len(charges) == 0 {
		return nil
	}
	asked := l.clock()
	memo := l.refusals.find(charges)
	if memo.recall(d, asked) {
		l.counters.remembered.Add(1)
		return nil
	}
	if err := d.prepare(l.main.bySlot); err != nil {
		d.Allowed = false
		return err
	}
	fellBack, err := l.charge(d, memo, asked)
	if fellBack {
		l.counters.fallbacks.Add(1)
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

// charge runs d's lines: together or, on a cluster, client by client.
func (l *Limiter) charge(d *Decision, memo memo, asked time.Time) (fellBack bool, err error) {
	for rest := d.lines; len(rest) > 0; {
		group := rest[:l.main.group(rest)]
		rest = rest[len(group):]
		setActions(group, d.Allowed)

		err := l.main.do(&d.job, group)
		if err == nil {
			d.absorb(group, l.main)
			if (memo.marked || !d.Allowed) && l.failsLocally() {
				l.refusals.noteAnswers(d.charges, group, memo, l.clock())
			}
			continue
		}
		outage := l.redis != nil && !errors.Is(err, errClosed)
		if outage {
			fellBack = true
			l.debts.postpone(&d.job)
			if l.onFailure == FailLocal {
				err = l.chargeLocally(d, group)
			}
		}
		switch {
		case err == nil:
		case outage && l.onFailure == FailAllow, !slices.ContainsFunc(group, enforced):
			for i := range group { // they pass unchecked
				d.States[group[i].charge] = State{Remaining: group[i].limit.capacity}
			}
		default:
			l.undo(d)
			return fellBack, err
		}
	}

	if !d.Allowed {
		l.undo(d)
		memo.remember(d, asked, l.clock())
		return fellBack, nil
	}
	memo.forget()
	d.limiter = l
	l.leases.hold(d.lines)
	if fellBack && l.onFailure == FailAllow {
		d.States = d.States[:0]
	}
	return fellBack, nil
}

func enforced(ln line) bool { return !ln.limit.spec.Shadow }

func (l *Limiter) failsLocally() bool { return l.redis != nil && l.onFailure == FailLocal }

// chargeLocally stands in for Redis, and notes the quota that Redis is owed.
func (l *Limiter) chargeLocally(d *Decision, group []line) error {
	// A call that got no answer may have been charged, so it is not owed again.
	owed, now := !d.job.unsure, l.clock()
	for i := range group {
		c := group[i].charge
		if d.States[c] = l.refusals.standing(&d.charges[c], now); d.States[c].Refused {
			setActions(group, false)
		}
	}
	if err := l.local.do(&d.job, group); err != nil {
		return err
	}
	for i := range group {
		group[i].uphold(d.States[group[i].charge])
		group[i].owed = owed && group[i].limit.spec.Algorithm == Quota
	}
	d.absorb(group, l.local)
	l.debts.incur(group, l.clock())
	return nil
}

func (d *Decision) reset(charges []Charge) {
	d.Allowed, d.Delay, d.Wait, d.States = true, 0, 0, d.States[:0]
	d.limiter, d.charges, d.lines, d.settled, d.released = nil, charges, d.lines[:0], false, false
}

// prepare makes a line of each charge. By slot, it puts each client's together,
// and the shared buckets last, so that a refused client does not disturb them.
func (d *Decision) prepare(bySlot bool) error {
	if len(d.charges) > MaxCharges {
		return fmt.Errorf("a request has %d charges, and the most is %d", len(d.charges), MaxCharges)
	}
	var err error
	if d.lines, err = appendLines(d.lines, d.charges); err != nil {
		return err
	}
	d.States = slices.Grow(d.States, len(d.charges))[:len(d.charges)]
	clear(d.States)
	if bySlot {
		turn := func(ln line) int {
			client := d.charges[ln.charge].Client
			if client == "" {
				return MaxCharges
			}
			return slices.IndexFunc(d.charges, func(c Charge) bool { return c.Client == client })
		}
		slices.SortStableFunc(d.lines, func(a, b line) int { return cmp.Compare(turn(a), turn(b)) })
	}
	return nil
}

func appendLines(lines []line, charges []Charge) ([]line, error) {
	var client tag
	for i := range charges {
		c := &charges[i]
		if i == 0 || c.Client != charges[i-1].Client {
			client = digest(c.Client)
		}
		ln := line{key: newKey(c, client), limit: c.Limit, cost: c.Cost, metered: c.Metered, charge: i}
		if c.Limit.spec.Algorithm == Concurrency {
			ln.cost, ln.token = 1, float64(rand.Uint64()>>11)
		}
		if ln.cost < 1 || ln.cost > c.Limit.capacity {
			return lines, fmt.Errorf("limit %s holds %d, so a cost of %d can never fit", c.Limit.spec.Name, c.Limit.capacity, c.Cost)
		}
		lines = append(lines, ln)
	}
	return lines, nil
}

// setActions makes the lines one request's charges or, after a refusal, the rest of it.
func setActions(lines []line, charge bool) {
	for i := range lines {
		switch {
		case !charge:
			lines[i].action = actRefused
		case i == len(lines)-1:
			lines[i].action = actLastCharge
		default:
			lines[i].action = actCharge
		}
	}
}

// absorb takes in the answers to a group of lines, and marks those that were spent.
func (d *Decision) absorb(group []line, at *store) {
	shadowsFit := true
	for i := range group {
		ln := &group[i]
		d.States[ln.charge] = ln.state
		switch {
		case ln.limit.spec.Shadow:
			shadowsFit = shadowsFit && !ln.state.Refused
		case ln.state.Refused:
			d.Allowed, d.Wait = false, max(d.Wait, ln.state.Reset)
		default:
			d.Delay = max(d.Delay, ln.delay)
		}
	}
	if !d.Allowed {
		d.Delay = 0
		return
	}
	for i := range group {
		if shadowsFit || !group[i].limit.spec.Shadow {
			group[i].store = at
		}
	}
}
