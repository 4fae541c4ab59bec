//go:build unix

package limit

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"sluice/limit/internal/script"
	"sluice/scripts"
	"sluice/test/child"
	"sluice/test/redistest"
)

func TestOnlyCountedResponsesSpend(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		for algorithm := range Concurrency {
			c := one(build(t, "10/hour", Spec{Algorithm: algorithm, CountLater: true, Ban: day}), newClient())
			var open []*Decision
			for range 30 {
				open = append(open, r.decide(t, c))
				equal(t, "admitted with all left", open[len(open)-1].States[0], State{Remaining: 10})
			}
			calls := r.Stats().Calls
			for _, d := range open[10:] {
				d.Settle(refundAll)
			}
			equal(t, "trips for uncounted responses", r.Stats().Calls, calls)
			for _, d := range open[:10] {
				equal(t, "banned early", r.peek(t, c).Banned, false)
				d.Settle(costing(1))
			}
			equal(t, "state", r.decide(t, c).States[0], State{Refused: true, Banned: true, Reset: day})
		}
	})
}

func TestOnlyFailuresAloneLeaveABan(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		for algorithm := range Concurrency {
			for _, slow := range []time.Duration{0, 20 * time.Minute} {
				c := one(build(t, "5/min", Spec{Algorithm: algorithm, Refundable: true, Ban: time.Hour}), newClient())
				good := []*Decision{r.decide(t, c), r.decide(t, c), r.decide(t, c), r.decide(t, c)}
				r.decide(t, c).Settle(nil)
				r.advance(t, slow)
				for _, d := range good[1:] {
					d.Settle(refundAll)
				}
				equal(t, "refused after good logins", r.peek(t, c).Refused, false)

				r.advance(t, time.Minute)
				for range 5 {
					r.decide(t, c).Settle(nil)
				}
				good[0].Settle(refundAll) // it had no part in this ban
				equal(t, "banned after failures", r.peek(t, c).Banned, true)
			}
		}
	})
}

func TestBucketThatStartsShortOutlastsAnotherLimitsWait(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		short, daily := one(build(t, "1/s", Spec{Initial: new(int64(0))}), "key"), one(quotaOf(t, "1/day"), "address")
		r.decide(t, daily)
		r.advance(t, r.admits(t, 0, short, daily).Wait)
		r.admits(t, 1, short, daily)
	})
}

// fillWindow admits the charge so many times, a millisecond apart, and returns the admissions.
func (r *rig) fillWindow(t *testing.T, c Charge, n int) (admitted []*Decision) {
	for len(admitted) < n {
		var groups [][]script.Op
		first := len(admitted)
		for i := range 100 {
			d := new(Decision)
			d.reset([]Charge{c})
			equal(t, "error", d.prepare(false), nil)
			setActions(d.ops, true)
			at := r.now().Add(time.Duration(i) * ms)
			groups = append(groups, []script.Op{{Action: scripts.ActionClock, Key: d.ops[0].Key, Limit: d.ops[0].Limit, Token: float64(at.UnixMicro())}}, d.ops)
			admitted = append(admitted, d)
		}
		r.together(t, r.now(), groups...)
		for _, d := range admitted[first:] {
			d.takeAnswers(d.ops, r.main)
			d.limiter = r.Limiter
		}
		r.advance(t, 100*ms)
	}
	return admitted
}

func TestFarRefundsGoInStepsAndAreExact(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		const size = 3000
		c := Charge{Limit: build(t, "6000/h", Spec{Algorithm: SlidingWindow}), Client: newClient(), Cost: 2}
		admitted, refunded := r.fillWindow(t, c, size), map[int]bool{0: true}

		step := admitted[0].settlements(r.Limiter, refundAll)
		r.together(t, r.now(), step)
		equal(t, "where one call leaves the units", step[0].Token, float64(epoch.Add(511*ms).UnixMicro()))
		r.refunds.finish(r.main, step)

		random := rand.New(rand.NewPCG(1, 2))
		for i := range 300 {
			refunded[400+i] = true
			if i%10 == 0 {
				refunded[random.IntN(size)] = true
			}
		}
		var wg sync.WaitGroup
		for i, refund := range refunded {
			if refund {
				wg.Go(func() { admitted[i].Settle(refundAll) })
			}
		}
		wg.Wait()
		for expired := 0; expired <= size; expired += 37 {
			r.set(t, epoch.Add(time.Hour+time.Duration(expired-1)*ms))
			want := int64(2 * expired)
			for i := expired; i < size; i++ {
				if refunded[i] {
					want += 2
				}
			}
			equal(t, fmt.Sprint("left after ", expired), r.left(t, c), want)
		}
	})
}

func TestDeadLeasesAreRemovedAFewAtATime(t *testing.T) {
	t.Parallel()
	r := redisRig(t, Single)
	c := one(build(t, "", Spec{Algorithm: Concurrency, Max: 5000}), newClient())
	r.fillWindow(t, c, 600)
	key := r.client.Keys(t.Context(), "sluice:1c*").Val()[0]
	r.advance(t, 2*leaseTerm)
	equal(t, "left", r.decide(t, c).States[0].Remaining, 4999)
	if n := r.client.ZCard(t.Context(), key).Val(); n <= 600-256 || n > 600 {
		t.Fatalf("%d leases are stored after one call", n)
	}
}

func TestOutageKeepsCountedResponsesAndUsage(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	m := join(t, RedisOptions{URL: server.URL()})
	scans := one(build(t, "2/day", Spec{CountLater: true, Ban: day}), "scanner")
	bill := metered(build(t, "100/year", Spec{Algorithm: Quota, CountLater: true}), "acme", 5)
	before := m.decide(t, scans, bill)

	tell(t, server, "replicaof 127.0.0.1", redistest.Port(t))
	before.Settle(func(i int) int64 { return before.charges[i].Cost })
	m.decide(t, scans, bill).Settle(refundAll)
	m.decide(t, scans, bill).Settle(func(i int) int64 { return before.charges[i].Cost })
	equal(t, "banned", m.decide(t, scans).States[0].Banned, true)

	tell(t, server, "replicaof no one")
	m.said(saysDown, saysBack)
	m.awaitLeft(bill, 90)
	child.Eventually(t, "the account to be listed", func() bool {
		for accounts := range m.Accounts() {
			return len(accounts) == 1 && accounts[0].Client == "acme"
		}
		return false
	})
}
