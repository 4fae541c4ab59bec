package limit

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"sluice/limit/internal/batch"
	"sluice/limit/internal/script"
	"sluice/scripts"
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
	// Metered marks a paying client, whose use of a quota is kept: see [Limiter.History].
	// Such buckets are never evicted, so clients must not be able to make more of them.
	Metered bool
}

// A State is one bucket as a decision left it. Its fields are:
//
//	Refused   bool          // the charge does not fit; a shadow limit says so but refuses nothing
//	Banned    bool
//	Remaining int64
//	Granted   int64         // the units that grants have added to a quota's current period
//	Reset     time.Duration // until the bucket is full again or, if Refused, until the charge fits
type State = script.State

// A Decision is the answer to one request, and the receipt for what it spent.
// Reusing one saves allocations. It is not safe for concurrent use.
type Decision struct {
	Allowed bool
	Delay   time.Duration // how long to hold an admitted request
	Wait    time.Duration // how long until a refused one would be admitted
	States  []State       // one for each charge; none if FailAllow admitted the request unchecked

	limiter    *Limiter // nil when there is nothing to settle or release
	charges    []Charge
	ops        []script.Op
	receipts   []receipt // one for each charge
	scratch    []script.Op
	job        batch.Job
	bansJudged bool
	released   bool
	usage      []string // for each charge, its quota's value as the main store last gave it
}

func (d *Decision) reset(charges []Charge) {
	d.Allowed, d.Delay, d.Wait, d.States = true, 0, 0, d.States[:0]
	d.usage = d.usage[:0]
	d.limiter, d.charges, d.ops, d.bansJudged, d.released = nil, charges, d.ops[:0], false, false
}

// prepare makes an op of each charge. By slot, it puts each client's together,
// and the shared buckets last, so that a refused client does not disturb them.
func (d *Decision) prepare(bySlot bool) error {
	if len(d.charges) > MaxCharges {
		return fmt.Errorf("a request has %d charges, and the most is %d", len(d.charges), MaxCharges)
	}
	var err error
	if d.ops, err = appendOps(d.ops, d.charges); err != nil {
		return err
	}
	d.States = slices.Grow(d.States, len(d.charges))[:len(d.charges)]
	clear(d.States)
	d.receipts = slices.Grow(d.receipts[:0], len(d.charges))[:len(d.charges)]
	clear(d.receipts)
	if bySlot {
		turn := func(op script.Op) int {
			client := d.charges[op.Index].Client
			if client == "" {
				return MaxCharges
			}
			return slices.IndexFunc(d.charges, func(c Charge) bool { return c.Client == client })
		}
		slices.SortStableFunc(d.ops, func(a, b script.Op) int { return cmp.Compare(turn(a), turn(b)) })
	}
	return nil
}

func appendOps(ops []script.Op, charges []Charge) ([]script.Op, error) {
	var client script.Tag
	for i := range charges {
		c := &charges[i]
		if i == 0 || c.Client != charges[i-1].Client {
			client = script.Digest(c.Client)
		}
		op := script.Op{Key: c.Limit.script.Key(client, c.Scope), Limit: &c.Limit.script, Cost: c.Cost, Metered: c.Metered, Index: i}
		if c.Limit.spec.Algorithm == Concurrency {
			op.Cost, op.Token = 1, float64(rand.Uint64()>>11)
		}
		if op.Cost < 1 || op.Cost > c.Limit.script.Capacity {
			return ops, fmt.Errorf("limit %s holds %d, so a cost of %d can never fit", c.Limit.spec.Name, c.Limit.script.Capacity, c.Cost)
		}
		ops = append(ops, op)
	}
	return ops, nil
}

// setActions makes the ops one request's charges or, after a refusal, the rest of it.
func setActions(ops []script.Op, charge bool) {
	for i := range ops {
		switch {
		case !charge:
			ops[i].Action = scripts.ActionRefused
		case i == len(ops)-1:
			ops[i].Action = scripts.ActionLastCharge
		default:
			ops[i].Action = scripts.ActionCharge
		}
	}
}

// takeAnswers takes in the answers to a group of ops, and marks those that were spent.
func (d *Decision) takeAnswers(group []script.Op, at *batch.Store) {
	shadowsFit := true
	for i := range group {
		op := &group[i]
		d.States[op.Index] = op.State
		switch {
		case op.Limit.Shadow:
			shadowsFit = shadowsFit && !op.State.Refused
		case op.State.Refused:
			d.Allowed, d.Wait = false, max(d.Wait, op.State.Reset)
		default:
			d.Delay = max(d.Delay, op.Delay)
		}
	}
	if !d.Allowed {
		d.Delay = 0
		return
	}
	for i := range group {
		if op := &group[i]; shadowsFit || !op.Limit.Shadow {
			spent := d.charges[op.Index].Limit.reserved(op.Cost)
			d.receipts[op.Index] = receipt{store: at, cost: spent, stamp: op.Token, returnable: spent}
		}
	}
}
