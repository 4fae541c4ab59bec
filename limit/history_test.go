package limit

import (
	"path/filepath"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// Whatever happens to a customer's plan, each unit is in exactly one period.
func TestHistoryAddsUpToWhatWasSettled(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		var plans []*Limit
		for _, rate := range []string{"9/min", "20/day", "30/week", "40/month", "unlimited/month", "60/year"} {
			plans = append(plans, quotaOf(t, rate))
		}
		rapid.Check(t, func(t *rapid.T) {
			r.set(t, epoch)
			c := metered(plans[3], newClient(), 3)
			var admitted []*Decision
			settled := map[*Decision]int64{}
			for range 20 {
				switch move := rapid.IntRange(0, 9).Draw(t, "move"); {
				case move == 0:
					c.Limit = rapid.SampledFrom(plans).Draw(t, "plan").StartingOn(time.January, rapid.IntRange(1, 31).Draw(t, "day"))
				case move == 1:
					_, _, _ = r.Grant(c, 5, "") // an unlimited plan takes none
				case move == 2:
					_, err := r.Reset([]Charge{c})
					equal(t, "Reset", err, nil)
				case move < 5:
					r.advance(t, drawPause(t))
				case move < 7 && len(admitted) > 0:
					d, cost := admitted[rapid.IntRange(0, len(admitted)-1).Draw(t, "request")], rapid.Int64Range(0, 12).Draw(t, "cost")
					d.Settle(func(int) int64 { return cost })
					settled[d] = cost
				default:
					if d := r.ask(t, c); d.Allowed {
						admitted, settled[d] = append(admitted, d), c.Cost
					}
				}
			}
			histories, err := r.History([]Account{{Client: c.Client, Limit: c.Limit}}, time.Unix(1, 0), time.Time{})
			equal(t, "History", err, nil)
			var missing int64
			for _, cost := range settled {
				missing += cost
			}
			for _, u := range histories[0] {
				missing -= u.Used
			}
			equal(t, "units missing from the history", missing, 0)
		})
	})
}

func TestUsageAndGrantsSurviveARestart(t *testing.T) {
	t.Parallel()
	path, c := filepath.Join(t.TempDir(), "sluice.db"), metered(quotaOf(t, "10/day"), "acme", 4)
	for days := range 2 {
		r := embeddedRig(t, path)
		equal(t, "Prepare", r.Prepare([]*Limit{c.Limit}), nil)
		r.advance(t, time.Duration(days)*day)
		_, repeated, err := r.Grant(c, 5, "order")
		equal(t, "repeated", err == nil && repeated, days == 1)
		r.decide(t, c)
		equal(t, "Close", r.Close(), nil)
	}
	r := embeddedRig(t, path)
	equal(t, "Prepare", r.Prepare([]*Limit{c.Limit}), nil)
	equal(t, "accounts", len(r.accounts(t)), 1)
	equal(t, "history", r.history(t, "acme"), "Jan 15 to Jan 16: 4 of 15; Jan 16 to Jan 17: 4 of 10")
}
