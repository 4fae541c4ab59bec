package limit

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sluice/limit/internal/embedded"
)

func smallRig(t *testing.T, bounds embedded.Bounds) *rig {
	r := new(rig)
	r.open(t, Options{Clock: r.now, bounds: bounds})
	return r
}

func TestFullStoreEvictsLightlySpentBucketsFirst(t *testing.T) {
	t.Parallel()
	r := smallRig(t, embedded.Bounds{Keys: 500})
	bucket := build(t, "10/h", Spec{})
	drained := one(bucket, "drained")
	banned := one(build(t, "1/s", Spec{Name: "banned", Ban: time.Hour}), "banned")
	metered := Charge{Limit: build(t, "100/month", Spec{Algorithm: Quota}), Client: "acme", Cost: 1, Metered: true}
	r.admits(t, 10, drained)
	r.admits(t, 1, banned)
	r.decide(t, metered)

	for range 3000 {
		r.decide(t, one(bucket, newClient()))
	}
	equal(t, "buckets", r.Stats().Buckets, 502) // the metered quota and its page of the index are beyond the bound
	equal(t, "evictions", r.Stats().Evictions, 2503)
	r.advance(t, time.Minute)
	r.admits(t, 0, drained)
	r.admits(t, 0, banned)
	r.admits(t, 99, metered)
}

func TestWindowsAndLeasesAreBoundedInBytes(t *testing.T) {
	t.Parallel()
	r := smallRig(t, embedded.Bounds{LargeBytes: 20_000})
	window, slots := build(t, "10/h", Spec{Algorithm: SlidingWindow}), build(t, "", Spec{Algorithm: Concurrency, Max: 9})
	for range 500 {
		r.decide(t, one(window, newClient()), one(slots, newClient()))
	}
	if s := r.Stats(); s.Buckets > 200 || s.Buckets < 40 || s.Evictions != uint64(1000-s.Buckets) {
		t.Errorf("%d buckets and %d evictions", s.Buckets, s.Evictions)
	}
}

func TestEveryKeyExpires(t *testing.T) {
	t.Parallel()
	r := embeddedRig(t, "")
	for algorithm := range Concurrency {
		r.admits(t, 2, one(build(t, "2/min", Spec{Algorithm: algorithm, Ban: time.Minute, Name: algorithm.String()}), "client"))
	}
	r.leases.drop(r.decide(t, one(build(t, "", Spec{Algorithm: Concurrency, Max: 1}), "client")).ops)
	equal(t, "keys", r.Stats().Buckets, 9)
	r.advance(t, 65*time.Second)
	r.embedded.Tidy()
	equal(t, "keys", r.Stats().Buckets, 0)
	equal(t, "evictions", r.Stats().Evictions, 0)
}

func monthly(t *testing.T) *Limit { return build(t, "5/month", Spec{Algorithm: Quota}) }

// savedState returns a state file in which client "acme" has spent 2 of monthly, and "gone" was reset.
func savedState(t *testing.T) string {
	path, quota := filepath.Join(t.TempDir(), "sluice.db"), monthly(t)
	r := embeddedRig(t, path)
	equal(t, "error", r.Prepare([]*Limit{quota}), nil)
	r.decide(t, Charge{Limit: quota, Client: "acme", Cost: 2}, Charge{Limit: quota, Client: "gone", Cost: 5})
	_, err := r.Reset([]Charge{one(quota, "gone")})
	equal(t, "error", err, nil)
	equal(t, "error", r.Close(), nil)
	return path
}

func TestQuotasSurviveARestart(t *testing.T) {
	t.Parallel()
	r, quota := embeddedRig(t, savedState(t)), monthly(t)
	equal(t, "error", r.Prepare([]*Limit{quota}), nil)
	r.admits(t, 3, one(quota, "acme"))
	r.admits(t, 5, one(quota, "gone"))
}

func TestStateFileIsMadeOnlyForAQuota(t *testing.T) {
	path := filepath.Join(t.TempDir(), "sluice.db")
	equal(t, "error", embeddedRig(t, path).Prepare([]*Limit{build(t, "1/s", Spec{})}), nil)
	_, err := os.Stat(path)
	equal(t, "missing", os.IsNotExist(err), true)
}

func TestDamagedStateFileIsAnErrorAndIsLeftAlone(t *testing.T) {
	t.Parallel()
	good, err := os.ReadFile(savedState(t))
	equal(t, "error", err, nil)
	for name, damaged := range map[string][]byte{
		"text":          []byte("routes: []\n"),
		"cut short":     good[:len(good)-1],
		"a changed key": bytes.ReplaceAll(good, []byte("}limit"), []byte("}limix")),
	} {
		path := filepath.Join(t.TempDir(), "sluice.db")
		equal(t, "error", os.WriteFile(path, damaged, 0o600), nil)
		if err := embeddedRig(t, path).Prepare([]*Limit{monthly(t)}); err == nil || !strings.Contains(err.Error(), "is damaged") {
			t.Errorf("%s: error %v", name, err)
		}
		after, _ := os.ReadFile(path)
		equal(t, name+" unchanged", bytes.Equal(after, damaged), true)
	}
}
