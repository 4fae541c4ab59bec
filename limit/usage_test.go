package limit

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"sluice/limit/internal/embedded"
)

func quotaOf(t fatal, rate string) *Limit { return build(t, rate, Spec{Algorithm: Quota}) }

func metered(l *Limit, client string, cost int64) Charge {
	return Charge{Limit: l, Client: client, Cost: cost, Metered: true}
}

// history gives all of a client's periods as text, as if its limit were no longer known.
func (r *rig) history(t fatal, client string) string {
	t.Helper()
	histories, err := r.History([]Account{{Client: client, Name: "limit"}}, time.Unix(1, 0), time.Time{})
	equal(t, "History", err, nil)
	var lines []string
	for _, u := range histories[0] {
		lines = append(lines, describeUsage(u))
	}
	return strings.Join(lines, "; ")
}

func describeUsage(u Usage) string {
	const layout = "Jan 2 15:04"
	return strings.ReplaceAll(fmt.Sprintf("%s to %s: %d of %d", u.Start.Format(layout), u.End.Format(layout), u.Used, u.Allowed), " 00:00", "")
}

func (r *rig) left(t fatal, c Charge) int64 {
	t.Helper()
	states, err := r.Peek([]Charge{c})
	equal(t, "Peek", err, nil)
	return states[0].Remaining
}

func (r *rig) accounts(t fatal) (all []Account) {
	for some, err := range r.Accounts() {
		equal(t, "Accounts", err, nil)
		all = append(all, some...)
	}
	return all
}

var usageScenarios = map[string]func(t *testing.T, r *rig, client string){
	"each period's usage is kept": func(t *testing.T, r *rig, client string) {
		l := quotaOf(t, "10/month")
		r.admits(t, 10, metered(l, client, 1))
		r.advance(t, 31*day)
		d := r.decide(t, metered(l, client, 4))
		d.Settle(func(int) int64 { return 12 })
		u, ok := d.Usage(0)
		equal(t, "after settling", fmt.Sprint(describeUsage(u), " ", ok), "Feb 1 to Mar 1: 12 of 10 true")
		r.advance(t, 350*day)
		equal(t, "history", r.history(t, client), "Jan 1 to Feb 1: 10 of 10; Feb 1 to Mar 1: 12 of 10")
		r.advance(t, 40*day)
		equal(t, "after 400 days", r.history(t, client), "Feb 1 to Mar 1: 12 of 10")
		current, _ := r.History([]Account{{Client: client, Limit: l}}, time.Time{}, time.Time{})
		equal(t, "current", fmt.Sprint(len(current[0]), " ", describeUsage(current[0][0])), "1 Mar 1 to Apr 1: 0 of 10")
	},
	"late settlements land in their own period": func(t *testing.T, r *rig, client string) {
		c := metered(quotaOf(t, "100/day"), client, 10)
		more, less, quiet := r.decide(t, c), r.decide(t, c), r.decide(t, c)
		r.advance(t, day)
		quiet.Settle(func(int) int64 { return 11 })
		r.decide(t, c)
		more.Settle(func(int) int64 { return 50 })
		more.Settle(func(int) int64 { return 45 })
		less.Settle(refundAll)
		equal(t, "history", r.history(t, client), "Jan 15 to Jan 16: 56 of 100; Jan 16 to Jan 17: 10 of 100")
	},
	"a response that is counted after its period lands in it": func(t *testing.T, r *rig, client string) {
		d := r.decide(t, metered(build(t, "9/day", Spec{Algorithm: Quota, CountLater: true}), client, 2))
		r.advance(t, day)
		d.Settle(func(int) int64 { return 2 })
		equal(t, "history", r.history(t, client), "Jan 15 to Jan 16: 2 of 9")
	},
	"a change of period and back loses nothing": func(t *testing.T, r *rig, _ string) {
		for _, isMetered := range []bool{true, false} {
			for _, pause := range []time.Duration{0, time.Hour} {
				month := Charge{Limit: quotaOf(t, "100/month"), Client: newClient(), Cost: 7, Metered: isMetered}
				minute := month
				minute.Limit = quotaOf(t, "50/min")
				early := r.decide(t, month)
				r.decide(t, month)
				r.advance(t, pause)
				r.decide(t, minute)
				early.Settle(refundAll)
				r.advance(t, time.Hour)
				equal(t, "left of the minute", r.decide(t, minute).States[0].Remaining, 43)
				equal(t, "left of the month", r.decide(t, month).States[0].Remaining, 86)
				equal(t, "left of the same minute", r.left(t, minute), 43)
			}
		}
	},
	"a longer period inherits what is used, and bills it once": func(t *testing.T, r *rig, client string) {
		daily, monthly := metered(quotaOf(t, "5/day"), client, 1), metered(quotaOf(t, "20/month"), client, 1)
		r.admits(t, 5, daily)
		r.admits(t, 15, monthly)
		r.admits(t, 0, daily)
		equal(t, "history", r.history(t, client), "Jan 1 to Feb 1: 15 of 15; Jan 15 to Jan 16: 5 of 5")
	},
	"a new billing day keeps the count": func(t *testing.T, r *rig, client string) {
		l := quotaOf(t, "10/month")
		r.decide(t, metered(l, client, 7))
		r.advance(t, 2*day)
		for _, first := range []int{17, 20, 1, 10} {
			d := r.decide(t, metered(l.StartingOn(time.May, first), client, 1))
			equal(t, "left", d.States[0].Remaining, 2)
			d.Settle(refundAll)
		}
		r.advance(t, 24*day)
		r.admits(t, 10, metered(l.StartingOn(time.May, 10), client, 1))
		equal(t, "history", r.history(t, client), "Jan 10 to Feb 10: 7 of 10; Feb 10 to Mar 10: 10 of 10")
	},
	"a grant is made once, and lapses": func(t *testing.T, r *rig, client string) {
		c := metered(quotaOf(t, "3/month"), client, 1)
		r.admits(t, 3, c)
		var wg sync.WaitGroup
		for range 8 {
			wg.Go(func() { _, _, _ = r.Grant(c, 5, "order {1}") })
		}
		wg.Wait()
		equal(t, "state", r.decide(t, c).States[0], State{Remaining: 4, Granted: 5, Reset: 16*day + 12*time.Hour})
		_, _, err := r.Grant(c, 6, "order {1}")
		equal(t, "other units", err, ErrGrantDiffers)
		_, _, err = r.Grant(c, 0, "")
		equal(t, "no units", errors.Is(err, ErrBadGrant), true)
		r.admits(t, 4, c)
		r.advance(t, 31*day)
		_, repeated, err := r.Grant(c, 5, "order {1}")
		equal(t, "repeated", repeated && err == nil, true)
		r.admits(t, 3, c)
		equal(t, "history", r.history(t, client), "Jan 1 to Feb 1: 8 of 8; Feb 1 to Mar 1: 3 of 3")
	},
	"a reset makes the allowance whole and keeps the usage": func(t *testing.T, r *rig, client string) {
		c := metered(quotaOf(t, "3/month"), client, 1)
		r.admits(t, 3, c)
		_, err := r.Reset([]Charge{one(c.Limit, client)})
		equal(t, "error", err, nil)
		r.admits(t, 3, c)
		equal(t, "history", r.history(t, client), "Jan 1 to Feb 1: 6 of 6")
	},
	"an unlimited quota counts past any size": func(t *testing.T, r *rig, client string) {
		c := metered(quotaOf(t, "Unlimited / month"), client, 1)
		for range 3 {
			r.decide(t, c).Settle(func(int) int64 { return maxUnits })
		}
		u, _ := r.decide(t, c).Usage(0)
		equal(t, "usage", u.Used == 3*maxUnits+1 && u.Unlimited, true)
		equal(t, "description", c.Limit.Describe(), "unlimited each calendar month (UTC)")
	},
	"a record without a row is the current period": func(t *testing.T, r *rig, client string) {
		l := quotaOf(t, "10/month")
		r.decide(t, Charge{Limit: l, Client: client, Cost: 4})
		r.advance(t, 3*day)
		current, _ := r.History([]Account{{Client: client, Limit: l}}, time.Time{}, time.Time{})
		equal(t, "current", describeUsage(current[0][0]), "Jan 1 to Feb 1: 4 of 10")
		r.admits(t, 6, metered(l.StartingOn(time.May, 17), client, 1))
	},
}

func TestUsage(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		for name, scenario := range usageScenarios {
			t.Run(name, func(t *testing.T) {
				r.set(t, epoch)
				scenario(t, r, newClient())
			})
		}
	}, Cluster)
}

func TestAtMost400PeriodsAreKeptBesideAnOpenOne(t *testing.T) {
	t.Parallel()
	r := embeddedRig(t, "")
	month, minute := metered(quotaOf(t, "100/month"), "a", 7), metered(quotaOf(t, "5/min"), "a", 1)
	r.decide(t, month)
	for range 420 {
		r.advance(t, time.Minute)
		r.decide(t, minute)
	}
	equal(t, "periods", strings.Count(r.history(t, "a"), " of "), 400)
	equal(t, "left of the month", r.left(t, month), 93)
}

func TestEveryAccountIsListedOnce(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		l := quotaOf(t, "10/month")
		want := []Account{{Client: "a b/c\n%zz{é}", Name: "limit", Scope: "/x y"}}
		for range 150 {
			want = append(want, Account{Client: newClient(), Name: "limit"})
		}
		r.decide(t, one(l, "an address"))
		for range 2 {
			for _, a := range want {
				r.decide(t, Charge{Limit: l, Client: a.Client, Scope: a.Scope, Cost: 1, Metered: true})
			}
			r.advance(t, 70*day)
		}
		got := r.accounts(t)
		equal(t, "accounts", len(got), len(want))
		for _, a := range want {
			equal(t, a.Client, slices.Contains(got, a), true)
		}
	}, Cluster)
}

func TestUsageOutlastsFloodsOfEveryKind(t *testing.T) {
	t.Parallel()
	r, l := smallRig(t, embedded.Bounds{Keys: 20, LargeBytes: 2000}), quotaOf(t, "10/day")
	for range 2 {
		r.advance(t, day)
		for i := range 50 {
			r.decide(t, metered(l, fmt.Sprint("customer", i), 3))
		}
	}
	window := build(t, "1/h", Spec{Algorithm: SlidingWindow, Ban: time.Hour})
	for range 200 {
		c := one(window, newClient())
		r.decide(t, c)
		r.decide(t, c)
	}
	accounts := r.accounts(t)
	equal(t, "accounts", len(accounts), 50)
	for _, a := range accounts {
		equal(t, "history", r.history(t, a.Client), "Jan 16 to Jan 17: 3 of 10; Jan 17 to Jan 18: 3 of 10")
	}
}

// The model walks the calendar by dates.
func TestBillingDaysAsAPlainModel(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"UTC", "Europe/Berlin", "America/Santiago", "Australia/Lord_Howe"} {
		place := zone(t, name)
		for rate, step := range map[string]int{"1/month": 1, "1/year": 12} {
			for first := 28; first <= 31; first++ {
				l := build(t, rate, Spec{Algorithm: Quota, Timezone: place}).StartingOn(time.February, first)
				start := func(months int) time.Time {
					date := time.Date(2027, time.February+time.Month(months), 1, 0, 0, 0, 0, time.UTC)
					for date.Day() < first && date.AddDate(0, 0, 1).Month() == date.Month() {
						date = date.AddDate(0, 0, 1)
					}
					at := date.Add(-day)
					for at.In(place).Day() != date.Day() {
						at = at.Add(30 * time.Minute)
					}
					return at
				}
				for months := 0; months < 62; months += step {
					from, to := start(months), start(months+step)
					for _, at := range []time.Time{to.Add(-time.Microsecond), from} {
						if p := l.periodsAround(at); int64(p[2]) != from.UnixMicro() || int64(p[3]) != to.UnixMicro() {
							t.Fatalf("%s from day %d in %s, at %s: %s to %s", rate, first, name, at, time.UnixMicro(int64(p[2])), time.UnixMicro(int64(p[3])))
						}
					}
				}
			}
		}
	}
}
