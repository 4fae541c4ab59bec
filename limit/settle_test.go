//go:build unix

package limit

import (
	"testing"
	"time"

	"sluice/test/redistest"
)

func costing(units int64) func(int) int64 { return func(int) int64 { return units } }

func (r *rig) peek(t *testing.T, c Charge) State {
	t.Helper()
	states, err := r.Peek([]Charge{c})
	equal(t, "Peek", err, nil)
	return states[0]
}

func TestSettlingRealCosts(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		for algorithm, wait := range map[Algorithm]time.Duration{TokenBucket: 51 * 36 * time.Second, LeakyBucket: 51 * 36 * time.Second, Quota: time.Hour} {
			c := Charge{Limit: build(t, "100/hour", Spec{Algorithm: algorithm}), Client: newClient(), Cost: 10}
			d := r.decide(t, c)
			calls := r.Stats().Calls
			d.Settle(costing(10))
			d.Settle(costing(-1))
			equal(t, "trips for an unchanged cost", r.Stats().Calls, calls)
			for _, cost := range []int64{4, 30, 0, 25, 25} {
				d.Settle(costing(cost))
				equal(t, algorithm.String(), r.peek(t, c).Remaining, 100-cost)
			}
			d.Settle(costing(150))
			equal(t, "wait in debt", r.decide(t, one(c.Limit, c.Client)).Wait, wait)
			d.Settle(costing(98))
			equal(t, "admitted out of debt", r.decide(t, one(c.Limit, c.Client)).Allowed, true)
		}

		window := Charge{Limit: build(t, "10/hour", Spec{Algorithm: SlidingWindow}), Client: newClient(), Cost: 3}
		d := r.decide(t, window)
		for _, step := range [][2]int64{{9, 7}, {1, 7}, {0, 10}, {5, 7}, {0, 10}} {
			r.advance(t, time.Second)
			d.Settle(costing(step[0]))
			equal(t, "left of a window", r.peek(t, window).Remaining, step[1])
		}
	})
}

func TestLateCostIsChargedAndOnlyItComesBack(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		for _, algorithm := range []Algorithm{TokenBucket, Quota} {
			c := Charge{Limit: build(t, "100/hour", Spec{Algorithm: algorithm}), Client: newClient(), Cost: 10}
			old := r.decide(t, c)
			r.advance(t, time.Hour)
			r.decide(t, c)
			old.Settle(costing(30))
			equal(t, "left", r.peek(t, c).Remaining, 70)
			old.Settle(refundAll)
			equal(t, "left after a refund", r.peek(t, c).Remaining, 90)
		}
	})
}

func TestBanIsJudgedAtTheFirstSettlement(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		l := build(t, "10/hour", Spec{Refundable: true, Ban: day})
		early, late := one(l, newClient()), one(l, newClient())
		r.decide(t, early).Settle(costing(10))
		equal(t, "banned", r.peek(t, early).Banned, true)
		d := r.decide(t, late)
		d.Settle(nil)
		d.Settle(costing(10))
		equal(t, "banned by the second", r.peek(t, late).Banned, false)
	})
}

func TestRealCostsReachRedisAfterAnOutage(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	m := join(t, RedisOptions{URL: server.URL()})
	quota := Charge{Limit: yearly(t, 1000), Client: "a", Cost: 10}
	before := m.decide(t, quota)

	tell(t, server, "replicaof 127.0.0.1", redistest.Port(t))
	during := m.decide(t, quota)
	during.Settle(costing(200))
	during.Settle(costing(150))
	equal(t, "left locally", m.left(quota), 850)
	before.Settle(costing(100))
	before.Settle(costing(40))

	tell(t, server, "replicaof no one")
	m.said(saysDown, saysBack)
	m.awaitLeft(quota, 1000-150-40)
	during.Settle(costing(300))
	before.Settle(costing(3))
	m.awaitLeft(quota, 1000-300-3)
}
