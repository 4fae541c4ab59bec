//go:build unix

package limit

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"sluice/test/redistest"
)

func TestUsageAndGrantsMoveToRedis(t *testing.T) {
	t.Parallel()
	server, path, quota := redistest.Start(t), filepath.Join(t.TempDir(), "sluice.db"), yearly(t, 100)
	charge := func(client string, cost int64) Charge {
		return Charge{Limit: quota, Client: client, Cost: cost, Metered: true}
	}
	alone, thisYear := embeddedRig(t, path), time.Now().UTC()
	equal(t, "error", alone.Prepare([]*Limit{quota}), nil)
	alone.set(t, time.Date(thisYear.Year()-1, time.December, 31, 0, 0, 0, 0, time.UTC))
	alone.decide(t, charge("acme", 7))
	alone.set(t, thisYear)
	alone.decide(t, charge("acme", 76))
	alone.decide(t, charge("only in the file", 1))
	_, _, err := alone.Grant(charge("acme", 1), 50, "order 1")
	equal(t, "error", err, nil)
	equal(t, "error", alone.Close(), nil)
	saved, err := os.ReadFile(path)
	equal(t, "error", err, nil)

	join(t, RedisOptions{URL: server.URL()}).decide(t, charge("acme", 10))
	for range 2 { // the second time, as if the first had been killed before it emptied the file
		equal(t, "error", os.WriteFile(path, saved, 0o600), nil)
		r := new(rig)
		r.open(t, Options{Redis: &RedisOptions{URL: server.URL(), Timeout: time.Minute}, StateFile: path})
		usage, err := r.History([]Account{{Client: "acme", Name: "yearly", Limit: quota}}, thisYear.AddDate(-2, 0, 0), thisYear.AddDate(1, 0, 0))
		equal(t, "error", err, nil)
		got := ""
		for _, period := range usage[0] {
			got += fmt.Sprintf("%d of %d; ", period.Used, period.Allowed)
		}
		equal(t, "usage", got, "7 of 100; 86 of 150; ")
		_, repeated, err := r.Grant(charge("acme", 1), 50, "order 1")
		equal(t, "the grant is known", repeated && err == nil, true)
		accounts := 0
		for page, err := range r.Accounts() {
			equal(t, "error", err, nil)
			accounts += len(page)
		}
		equal(t, "accounts", accounts, 2)
		equal(t, "error", r.Close(), nil)
	}
}
