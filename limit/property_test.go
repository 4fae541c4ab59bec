package limit

import (
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"sluice/limit/internal/script"
)

// The properties run on a fixed seed. To search further: go test ./limit -rapid.seed=0 -rapid.checks=10000
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func drawLimit(t *rapid.T, name string) *Limit {
	spec := Spec{Name: name, Algorithm: Algorithm(rapid.IntRange(0, int(Concurrency)).Draw(t, "algorithm"))}
	spec.Shadow = rapid.IntRange(0, 5).Draw(t, "shadow") == 5
	var rates []string
	switch spec.Algorithm {
	case TokenBucket, LeakyBucket:
		rates = []string{"1/day", "7/day", "5/15m", "0.1/s", "1/s", "2.5/s", "3/s", "100/min", "997/s", "1000000/s"}
		spec.Burst = rapid.SampledFrom([]int64{1, 2, 3, 5, 20, 1000}).Draw(t, "burst")
		if spec.Algorithm == TokenBucket {
			spec.MaxWait = rapid.SampledFrom([]time.Duration{0, 0, time.Millisecond, 2 * time.Second}).Draw(t, "max_wait")
			if rapid.IntRange(0, 3).Draw(t, "has initial") == 3 {
				spec.Initial = new(rapid.Int64Range(0, spec.Burst).Draw(t, "initial"))
			}
		}
	case SlidingWindow:
		rates = []string{"1/day", "5/15m", "3/s", "10/min", "70/h", "1000/ms", "100000/100ms"}
	case Quota:
		rates = []string{"1/day", "3/min", "10/hour", "5/week", "20/month"}
	case Concurrency:
		spec.Max = rapid.Int64Range(1, 4).Draw(t, "max")
		return build(t, "", spec)
	}
	spec.Ban = rapid.SampledFrom([]time.Duration{0, 0, time.Second, time.Hour}).Draw(t, "ban")
	spec.Refundable = rapid.Bool().Draw(t, "refundable")
	spec.CountLater = !spec.Refundable && rapid.Bool().Draw(t, "count later")
	return build(t, rapid.SampledFrom(rates).Draw(t, "rate"), spec)
}

// A scene is some limits and clients that requests are drawn from.
type scene struct {
	limits  []*Limit
	clients []string
}

func drawScene(t *rapid.T) scene {
	s := scene{clients: []string{newClient(), newClient()}}
	for i := range rapid.IntRange(1, 4).Draw(t, "limits") {
		s.limits = append(s.limits, drawLimit(t, fmt.Sprint("limit", i)))
		t.Logf("%+v", s.limits[i].spec)
	}
	return s
}

func (s scene) drawRequest(t *rapid.T) (charges []Charge) {
	for i, l := range s.limits {
		if i > 0 && rapid.IntRange(0, 3).Draw(t, "skip") == 3 {
			continue
		}
		c := one(l, s.clients[rapid.IntRange(0, 4).Draw(t, "client")/4])
		if l.spec.Algorithm != Concurrency && rapid.Bool().Draw(t, "costly") {
			c.Cost = rapid.Int64Range(1, l.Capacity()).Draw(t, "cost")
		}
		charges = append(charges, c)
	}
	return charges
}

func drawPause(t *rapid.T) time.Duration {
	unit := rapid.SampledFrom([]time.Duration{time.Microsecond, time.Millisecond, 100 * time.Millisecond, time.Second, time.Minute, time.Hour, day}).Draw(t, "unit")
	return unit * time.Duration(rapid.IntRange(1, 12).Draw(t, "pause"))
}

// A game plays the same moves on a store and on the model.
type game struct {
	*rig
	scene
	model *model
	open  []admission
}

type admission struct {
	*Decision
	spends []*modelSpend
}

func (g *game) pass(t *rapid.T, d time.Duration) {
	g.advance(t, d)
	g.model.now = g.now()
}

func (g *game) request(t *rapid.T, charges []Charge) *Decision {
	got := g.ask(t, charges...)
	g.leases.drop(got.ops) // the model's leases are not renewed
	want, spends := g.model.decide(charges)
	equal(t, "decision", outcome(got), outcome(want))
	if got.Allowed {
		g.open = append(g.open, admission{got, spends})
	}
	return got
}

func (g *game) retryWhenTold(t *rapid.T) {
	charges := g.drawRequest(t)
	d := g.request(t, charges)
	if d.Allowed {
		return
	}
	g.pass(t, d.Wait)
	// A slot's wait is a guess.
	excused := slices.ContainsFunc(charges, func(c Charge) bool { return c.Limit.spec.Algorithm == Concurrency })
	equal(t, "admitted after the wait", g.request(t, charges).Allowed || excused, true)
}

func (g *game) settle(t *rapid.T) {
	if len(g.open) == 0 {
		t.Skip()
	}
	at := rapid.IntRange(0, len(g.open)-1).Draw(t, "receipt")
	r, refunds := g.open[at], rapid.IntRange(0, 15).Draw(t, "refunds")
	g.open = slices.Delete(g.open, at, at+1)
	refund := func(i int) bool { return refunds&(1<<i) != 0 }
	for range 2 { // the second time does nothing
		r.Settle(refunding(r.charges, refund))
		r.Release()
	}
	for i, c := range r.charges {
		switch {
		case r.spends[i] == nil:
		case refund(i) || c.Limit.spec.Algorithm == Concurrency:
			g.model.give(c, r.spends[i])
		default:
			g.model.keep(c, r.spends[i])
		}
	}
	g.pass(t, time.Microsecond) // a bucket that is whole again starts a new count, told apart by its time
}

func (g *game) inspect(t *rapid.T) {
	charges, action := g.drawRequest(t), g.Peek
	reset := rapid.IntRange(0, 4).Draw(t, "reset") == 4
	if reset {
		action = g.Reset
	}
	states, err := action(charges)
	equal(t, "error", err, nil)
	for i, c := range charges {
		equal(t, "state", states[i], g.model.peek(c))
		if reset {
			delete(g.model.buckets, modelKey{c.Limit.Name(), c.Client})
		}
	}
	g.pass(t, time.Microsecond)
}

// The model charges nothing for a refusal and gives back only what a charge took,
// so agreeing with it shows both of the store.
func TestStoreDecidesAsTheModel(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		rapid.Check(t, func(t *rapid.T) {
			r.set(t, epoch)
			g := &game{rig: r, scene: drawScene(t), model: &model{now: epoch, buckets: map[modelKey]*modelBucket{}}}
			t.Repeat(map[string]func(*rapid.T){
				"request": func(t *rapid.T) { g.request(t, g.drawRequest(t)) },
				"burst": func(t *rapid.T) {
					for charges := g.drawRequest(t); g.request(t, charges).Allowed && len(g.open)%4 > 0; {
						g.pass(t, time.Microsecond)
					}
				},
				"retry":   g.retryWhenTold,
				"pause":   func(t *rapid.T) { g.pass(t, drawPause(t)) },
				"settle":  g.settle,
				"inspect": g.inspect,
			})
		})
	})
}

// together sends groups of ops to the store as one call, from an instance whose clock says now.
func (r *rig) together(t fatal, now time.Time, groups ...[]script.Op) {
	var call script.Call
	for _, ops := range groups {
		for i := range ops {
			call.Ops = append(call.Ops, &ops[i])
		}
	}
	if len(call.Ops) == 0 {
		return
	}
	store := r.main.BatcherFor(script.Tag{})
	script.NewEncoder(store.Prefix).Encode(&call, now)
	store.Runner.Run(context.Background(), []*script.Call{&call})
	equal(t, "error", call.Decode(), nil)
}

func TestBatchDecidesAsItsRequestsOneByOne(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		rapid.Check(t, func(t *rapid.T) {
			r.set(t, epoch)
			s := drawScene(t)
			var open [][2]*Decision // alone, and its twin in a batch
			for range rapid.IntRange(1, 5).Draw(t, "batches") {
				var groups [][]script.Op
				var made [][2]*Decision
				for range rapid.IntRange(1, 12).Draw(t, "jobs") {
					if len(open) > 0 && rapid.IntRange(0, 3).Draw(t, "settle") == 3 {
						at, refund := rapid.IntRange(0, len(open)-1).Draw(t, "receipt"), rapid.Bool().Draw(t, "refund")
						alone, twin := open[at][0], open[at][1]
						open = slices.Delete(open, at, at+1)
						cost := refunding(alone.charges, func(int) bool { return refund })
						alone.Settle(cost)
						alone.Release()
						groups = append(groups, twin.appendReleases(twin.settlements(r.Limiter, cost)))
						continue
					}
					charges := s.drawRequest(t)
					twins := slices.Clone(charges)
					for i := range twins {
						twins[i].Client += " twin"
					}
					alone, twin := r.ask(t, charges...), new(Decision)
					r.leases.drop(alone.ops)
					twin.reset(twins)
					equal(t, "error", twin.prepare(false), nil)
					setActions(twin.ops, true)
					groups, made = append(groups, twin.ops), append(made, [2]*Decision{alone, twin})
				}
				r.together(t, r.now(), groups...)
				for _, pair := range made {
					pair[1].takeAnswers(pair[1].ops, r.main)
					equal(t, "decision in a batch", outcome(pair[1]), outcome(pair[0]))
					r.together(t, r.now(), pair[1].appendKeeps(nil))
				}
				open = append(open, made...)
				r.advance(t, drawPause(t))
			}
		})
	})
}

func TestRefundFromFarBackInAWindow(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		const later = 5000
		c := one(build(t, "10000/h", Spec{Algorithm: SlidingWindow}), newClient())
		first := r.decide(t, c)
		for range later {
			r.advance(t, time.Millisecond)
			r.decide(t, c)
		}
		first.Settle(refundAll)
		equal(t, "left", r.decide(t, c).States[0].Remaining, 10000-later-1)
	})
}

// A long log is read in pages, and rewritten as it ages.
func TestLongWindowDecidesAsTheModel(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		rapid.Check(t, func(t *rapid.T) {
			r.set(t, epoch)
			l, client := build(t, "80/s", Spec{Algorithm: SlidingWindow}), newClient()
			g := &game{rig: r, model: &model{now: epoch, buckets: map[modelKey]*modelBucket{}}}
			for i := range rapid.SampledFrom([]int{1, 1, 1, 1, 1, 1, 1, 1, 1, 250}).Draw(t, "requests") {
				g.request(t, []Charge{{Limit: l, Client: client, Cost: rapid.SampledFrom([]int64{1, 1, 1, 1, 1, 1, 2, 50}).Draw(t, "cost")}})
				g.pass(t, time.Duration(rapid.IntRange(0, 20).Draw(t, "pause"))*time.Millisecond)
				if i%10 == 9 && len(g.open) > 0 {
					g.settle(t)
				}
			}
		})
	})
}
