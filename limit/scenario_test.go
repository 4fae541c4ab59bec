package limit

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const ms = time.Millisecond

// Each scenario has a client of its own, starts at epoch, and runs on every store.
var scenarios = map[string]func(t *testing.T, r *rig, client string){
	"the wait is for the next token, not the whole window": func(t *testing.T, r *rig, client string) {
		c := one(build(t, "10/min", Spec{}), client)
		r.admits(t, 10, c)
		r.advance(t, 20*time.Second)
		equal(t, "wait", r.admits(t, 3, c).Wait, 4*time.Second)
	},
	"an idle bucket refills at its rate": func(t *testing.T, r *rig, client string) {
		c := one(build(t, "1/s", Spec{Burst: 100}), client)
		r.admits(t, 100, c)
		r.advance(t, 3*time.Second)
		r.admits(t, 3, c)
	},
	"refusals do not stop the refill": func(t *testing.T, r *rig, client string) {
		c := Charge{Limit: build(t, "1/s", Spec{Burst: 3}), Client: client, Cost: 3}
		r.admits(t, 1, c)
		for range 29 {
			r.advance(t, 100*ms)
			r.admits(t, 0, c)
		}
		r.advance(t, 100*ms)
		r.admits(t, 1, c)
	},
	"a refusal by one limit charges no other": func(t *testing.T, r *rig, client string) {
		minute, hour := one(build(t, "2/min", Spec{Name: "m"}), client), one(build(t, "5/h", Spec{Name: "h"}), client)
		r.admits(t, 2, hour, minute)
		equal(t, "left of the hour", r.admits(t, 0, hour, minute).States[0].Remaining, 3)
		r.admits(t, 3, hour)
	},
	"max_wait reserves tokens in turn": func(t *testing.T, r *rig, client string) {
		c := one(build(t, "10/s", Spec{Burst: 1, MaxWait: 250 * ms}), client)
		for _, want := range []time.Duration{0, 100 * ms, 200 * ms} {
			equal(t, "delay", r.decide(t, c).Delay, want)
		}
		equal(t, "wait", r.admits(t, 0, c).Wait, 50*ms)
	},
	"a leaky bucket paces what it admits": func(t *testing.T, r *rig, client string) {
		c := one(build(t, "4/s", Spec{Algorithm: LeakyBucket, Burst: 3}), client)
		for _, want := range []time.Duration{0, 250 * ms, 500 * ms} {
			equal(t, "delay", r.decide(t, c).Delay, want)
		}
		equal(t, "wait", r.admits(t, 0, c).Wait, 250*ms)
	},
	"a bucket that starts short begins to fill though another client's limit refuses": func(t *testing.T, r *rig, client string) {
		address, key := one(build(t, "1/s", Spec{}), client), one(build(t, "1/10s", Spec{Initial: new(int64(0))}), client+"'s key")
		r.admits(t, 1, address)
		equal(t, "wait", r.admits(t, 0, address, key).Wait, 10*time.Second)
		r.advance(t, 10*time.Second)
		r.admits(t, 1, address, key)
	},
	"a bucket that starts short is remembered for an hour after it fills": func(t *testing.T, r *rig, client string) {
		c := one(build(t, "1/s", Spec{Burst: 5, Initial: new(int64(0))}), client)
		r.admits(t, 0, c)
		r.advance(t, time.Hour+4*time.Second)
		r.admits(t, 5, c)
		r.advance(t, time.Hour+5*time.Second)
		r.admits(t, 0, c)
	},
	"an admission exactly a span old no longer counts": func(t *testing.T, r *rig, client string) {
		c := one(build(t, "2/s", Spec{Algorithm: SlidingWindow}), client)
		r.admits(t, 2, c)
		r.advance(t, time.Second-time.Microsecond)
		r.admits(t, 0, c)
		r.advance(t, time.Microsecond)
		r.admits(t, 2, c)
	},
	"resizing keeps what was spent": func(t *testing.T, r *rig, client string) {
		for _, algorithm := range []Algorithm{TokenBucket, LeakyBucket, SlidingWindow, Quota} {
			small, large := build(t, "10/day", Spec{Algorithm: algorithm}), build(t, "20/day", Spec{Algorithm: algorithm})
			r.admits(t, 10, one(small, client)) // and so a new algorithm starts afresh
			r.admits(t, 0, one(small, client))
			r.admits(t, 10, one(large, client))
			r.admits(t, 0, one(small, client))
		}
	},
	"a client that keeps trying stays drained when the limit is slowed": func(t *testing.T, r *rig, client string) {
		for _, algorithm := range []Algorithm{TokenBucket, SlidingWindow, Quota} {
			r.admits(t, 2, one(build(t, "2/min", Spec{Algorithm: algorithm}), client))
			slow := one(build(t, "2/day", Spec{Algorithm: algorithm}), client)
			r.admits(t, 0, slow)
			r.advance(t, time.Hour)
			r.admits(t, 0, slow)
		}
	},
	"a clock that steps back neither refills nor freezes": func(t *testing.T, r *rig, client string) {
		for _, algorithm := range []Algorithm{TokenBucket, LeakyBucket, SlidingWindow, Quota} {
			c := one(build(t, "2/min", Spec{Algorithm: algorithm, Ban: 30 * time.Second, Name: algorithm.String()}), client)
			r.admits(t, 2, c)
			r.advance(t, -time.Hour)
			r.admits(t, 0, c)
			r.advance(t, time.Minute)
			r.admits(t, 2, c)
		}
	},
	"a step back over a boundary does not grant the period twice": func(t *testing.T, r *rig, client string) {
		c := one(build(t, "2/hour", Spec{Algorithm: Quota}), client)
		r.admits(t, 2, c)
		r.advance(t, -time.Second)
		equal(t, "wait", r.admits(t, 0, c).Wait, time.Hour+time.Second)
		r.advance(t, time.Minute)
		r.admits(t, 0, c)
	},
	"a quota ends with the local day, however long": func(t *testing.T, r *rig, client string) {
		berlin := zone(t, "Europe/Berlin")
		c := one(build(t, "1/day", Spec{Algorithm: Quota, Timezone: berlin}), client)
		r.set(t, time.Date(2031, time.March, 30, 0, 0, 0, 0, berlin))
		equal(t, "wait", r.admits(t, 1, c).Wait, 23*time.Hour)
		r.advance(t, 23*time.Hour)
		equal(t, "wait", r.admits(t, 1, c).Wait, 24*time.Hour)
	},
	"the store's clock picks the period, whatever the instance's says": func(t *testing.T, r *rig, client string) {
		for _, rate := range []string{"3/min", "3/hour", "3/month"} {
			l := build(t, rate, Spec{Algorithm: Quota, Name: rate})
			r.set(t, time.Date(2031, time.January, 31, 23, 59, 30, 0, time.UTC))
			for i, skew := range []time.Duration{-17 * time.Minute, 0, 17 * time.Minute} {
				var d Decision
				d.reset([]Charge{one(l, client)})
				equal(t, "error", d.prepare(false), nil)
				setActions(d.ops, true)
				r.together(t, r.now().Add(skew), d.ops)
				equal(t, "state", d.ops[0].State, State{Remaining: int64(2 - i), Reset: 30 * time.Second})
			}
		}
	},
	"a refund does nothing once its period or bucket is gone": func(t *testing.T, r *rig, client string) {
		for _, algorithm := range []Algorithm{TokenBucket, LeakyBucket, SlidingWindow, Quota} {
			c := one(build(t, "2/min", Spec{Algorithm: algorithm}), client)
			old := r.decide(t, c)
			r.advance(t, time.Minute)
			r.admits(t, 2, c)
			old.Settle(refundAll)
			r.admits(t, 0, c)
		}
	},
	"a late refund from a window that is about to expire is no error": func(t *testing.T, r *rig, client string) {
		c := one(build(t, "3/s", Spec{Algorithm: SlidingWindow}), client)
		r.decide(t, c)
		r.advance(t, 500*ms)
		r.decide(t, c)
		r.advance(t, 500*ms)
		late := r.decide(t, c) // once this is taken out, the log is half dead and is written afresh
		r.advance(t, 3*time.Second)
		late.Settle(refundAll)
		r.admits(t, 3, c)
	},
	"a new algorithm starts without the old one's ban": func(t *testing.T, r *rig, client string) {
		for algorithm := range Concurrency {
			r.admits(t, 1, one(build(t, "1/hour", Spec{Algorithm: algorithm, Ban: day}), client))
		}
	},
	"retries do not extend a ban": func(t *testing.T, r *rig, client string) {
		c := one(build(t, "1/s", Spec{Ban: time.Minute}), client)
		equal(t, "state", r.admits(t, 1, c).States[0], State{Refused: true, Banned: true, Reset: time.Minute})
		r.advance(t, 59*time.Second)
		equal(t, "wait", r.admits(t, 0, c).Wait, time.Second)
		r.advance(t, time.Second)
		r.admits(t, 1, c)
	},
	"failed logins earn a ban, and parallel successful ones do not": func(t *testing.T, r *rig, client string) {
		c := one(build(t, "3/min", Spec{Algorithm: SlidingWindow, Refundable: true, Ban: time.Hour}), client)
		failure, success, another := r.decide(t, c), r.decide(t, c), r.decide(t, c)
		equal(t, "banned", r.admits(t, 0, c).States[0].Banned, false)
		failure.Settle(nil)
		success.Settle(refundAll)
		another.Settle(refundAll)
		r.decide(t, c).Settle(nil)
		r.decide(t, c).Settle(nil)
		equal(t, "state", r.admits(t, 0, c).States[0], State{Refused: true, Banned: true, Reset: time.Hour})
	},
	"a shadow limit reports, and never refuses, delays or bans": func(t *testing.T, r *rig, client string) {
		c := one(build(t, "2/s", Spec{Algorithm: LeakyBucket, Shadow: true, Ban: time.Hour}), client)
		r.decide(t, c)
		equal(t, "delay", r.decide(t, c).Delay, 0)
		equal(t, "decision", outcome(r.decide(t, c)), outcome(&Decision{Allowed: true, States: []State{{Refused: true, Reset: 500 * ms}}}))
	},
	"a lease lasts while it is renewed, and runs out when it is not": func(t *testing.T, r *rig, client string) {
		c := one(build(t, "", Spec{Algorithm: Concurrency, Max: 1}), client)
		held := r.decide(t, c)
		for range 3 {
			r.advance(t, 10*time.Second)
			r.leases.renew()
			r.admits(t, 0, c)
		}
		r.leases.drop(held.ops)
		r.advance(t, 15*time.Second)
		next := r.decide(t, c)
		equal(t, "admitted", next.Allowed, true)
		held.Release()
		equal(t, "admitted", r.decide(t, c).Allowed, false)
		next.Release()
		equal(t, "admitted at once after a refusal", r.decide(t, c).Allowed, true)
	},
	"a refusal is repeated without the store for a second, or until its wait ends": func(t *testing.T, r *rig, client string) {
		c := one(build(t, "1/1500ms", Spec{}), client)
		r.admits(t, 1, c)
		before := r.Stats().Remembered
		for _, step := range []struct {
			pause, wait time.Duration
			remembered  uint64
		}{{999 * ms, 501 * ms, 1}, {ms, 500 * ms, 1}, {499 * ms, ms, 2}, {ms, 0, 2}} {
			r.advance(t, step.pause)
			equal(t, "wait", r.decide(t, c).Wait, step.wait)
			equal(t, "remembered", r.Stats().Remembered-before, step.remembered)
		}
	},
	"a refund or a reset drops the remembered refusal": func(t *testing.T, r *rig, client string) {
		c, other := one(build(t, "1/h", Spec{}), client), one(build(t, "9/h", Spec{Name: "other"}), client)
		first := r.decide(t, c)
		r.admits(t, 0, other, c)
		first.Settle(refundAll)
		equal(t, "admitted after a refund", r.decide(t, other, c).Allowed, true)
		r.admits(t, 0, other, c)
		_, err := r.Reset([]Charge{c})
		equal(t, "error", err, nil)
		equal(t, "admitted after a reset", r.decide(t, other, c).Allowed, true)
	},
	"scopes, long names and any client text get buckets of their own": func(t *testing.T, r *rig, client string) {
		a, b := build(t, "1/h", Spec{Name: "a-long-name-1"}), build(t, "1/h", Spec{Name: "a-long-name-2"})
		for _, c := range []Charge{
			one(a, client), one(b, client), one(a, client+"{x}\x00\r\n"),
			{Limit: a, Client: client, Scope: "x", Cost: 1}, {Limit: a, Client: client, Scope: "y", Cost: 1},
		} {
			r.admits(t, 1, c)
		}
	},
	"parallel requests get exactly the limit": func(t *testing.T, r *rig, client string) {
		for algorithm := range Concurrency {
			c := one(build(t, "100/day", Spec{Algorithm: algorithm}), client)
			var admitted atomic.Int64
			var wg sync.WaitGroup
			for range 600 {
				wg.Go(func() {
					var d Decision
					if r.Decide([]Charge{c}, &d) == nil && d.Allowed {
						admitted.Add(1)
					}
				})
			}
			wg.Wait()
			equal(t, "admitted", admitted.Load(), 100)
		}
	},
}

func TestScenarios(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		for name, scenario := range scenarios {
			t.Run(name, func(t *testing.T) {
				r.set(t, epoch)
				scenario(t, r, newClient())
			})
		}
	}, Sentinel, Cluster)
}
