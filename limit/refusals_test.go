//go:build unix

package limit

import (
	"testing"
	"time"

	"sluice/limit/internal/script"
	"sluice/test/redistest"
)

func TestRefusalHoldsInAnOutage(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	m, other := join(t, RedisOptions{URL: server.URL()}), join(t, RedisOptions{URL: server.URL()})
	daily := func(burst int64) *Limit { return build(t, "1/day", Spec{Burst: burst, Initial: &burst}) }
	limit, wide := daily(5), build(t, "1/day", Spec{Name: "wide", Burst: 9})
	banning, slots := build(t, "1/day", Spec{Name: "banning", Ban: week}), build(t, "", Spec{Algorithm: Concurrency, Max: 1})
	costing := func(cost int64, client string) Charge { return Charge{Limit: limit, Client: client, Cost: cost} }
	reset := func(m *member, client string) { _, _ = m.Reset([]Charge{one(limit, client)}) }

	// Each case has a client of its name, and runs its first half before the outage.
	cases := map[string]func(t *testing.T, client string) func(t *testing.T){
		"on another route, which charges nothing": func(t *testing.T, client string) func(*testing.T) {
			m.admits(t, 5, one(limit, client))
			return func(t *testing.T) {
				d := m.admits(t, 0, one(wide, client), costing(2, client))
				equal(t, "wait", d.Wait.Round(time.Hour), day)
				equal(t, "the other limit", d.States[0], State{Remaining: 9})
				equal(t, "Peek", m.left(Charge{Limit: limit, Client: client}), 0)
				m.admits(t, 9, one(wide, client))
			}
		},
		"only for more than was left": func(t *testing.T, client string) func(*testing.T) {
			m.admits(t, 1, costing(4, client))
			return func(t *testing.T) {
				m.admits(t, 0, costing(2, client))
				equal(t, "allowed", m.ask(t, costing(1, client)).Allowed, true)
			}
		},
		"through a reload, unless the limit changes": func(t *testing.T, client string) func(*testing.T) {
			m.admits(t, 5, one(limit, client))
			return func(t *testing.T) {
				same := daily(5)
				equal(t, "error", m.Prepare([]*Limit{same}), nil)
				m.admits(t, 0, one(same, client))
				m.admits(t, 6, one(daily(6), client))
			}
		},
		"as a ban": func(t *testing.T, client string) func(*testing.T) {
			m.admits(t, 1, one(banning, client))
			return func(t *testing.T) {
				d := m.admits(t, 0, one(wide, client), one(banning, client))
				equal(t, "banned", d.States[1].Banned, true)
				equal(t, "wait", d.Wait.Round(time.Hour), week)
			}
		},
		"not after Redis admitted the client on another route": func(t *testing.T, client string) func(*testing.T) {
			m.admits(t, 5, one(limit, client))
			reset(other, client)
			equal(t, "allowed", m.ask(t, one(wide, client), one(limit, client)).Allowed, true)
			return func(t *testing.T) { m.admits(t, 5, one(limit, client)) }
		},
		"not after a refund": func(t *testing.T, client string) func(*testing.T) {
			first := m.decide(t, costing(5, client))
			m.admits(t, 0, one(limit, client))
			first.Settle(refundAll)
			return func(t *testing.T) { m.admits(t, 5, one(limit, client)) }
		},
		"not after a reset": func(t *testing.T, client string) func(*testing.T) {
			m.admits(t, 5, one(limit, client))
			return func(t *testing.T) {
				reset(m, client)
				m.admits(t, 5, one(limit, client))
			}
		},
		"not for want of a slot": func(t *testing.T, client string) func(*testing.T) {
			other.decide(t, one(slots, client))
			m.admits(t, 0, one(slots, client))
			return func(t *testing.T) { m.admits(t, 1, one(slots, client)) }
		},
	}
	during := map[string]func(*testing.T){}
	for name, before := range cases {
		during[name] = before(t, name)
	}
	server.Kill()
	for name, check := range during {
		t.Run(name, check)
	}
}

func TestKeptRefusalEnds(t *testing.T) {
	t.Parallel()
	r, charges := embeddedRig(t, ""), []Charge{one(build(t, "1/min", Spec{}), "a")}
	answers := []script.Op{{Limit: &charges[0].Limit.script, Cost: 1, State: State{Refused: true, Reset: time.Minute}}}
	asked, bucket := r.findRefusal(charges), r.bucket(&charges[0])
	kept := func(after time.Duration) State { return r.refusals.InOutage(bucket, &answers[0], epoch.Add(after)) }
	r.noteAnswers(asked, charges, answers)
	equal(t, "just in time", kept(time.Minute-ms), State{Refused: true, Reset: ms})
	equal(t, "after its wait", kept(time.Minute), State{})

	r.refusals.Forget(bucket)
	r.noteAnswers(asked, charges, answers)
	equal(t, "overtaken by a reset", kept(0), State{})
	equal(t, "marked", r.findRefusal(charges).KeptForOutage, false)
}
