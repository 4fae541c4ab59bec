package service

import (
	"runtime"
	"runtime/metrics"
	"testing"

	"sluice/test/child"
)

func TestCollectorPercent(t *testing.T) {
	const mb = 1 << 20
	for _, c := range []struct {
		name                      string
		live, withPointers, roots int64
		want                      int
	}{
		{"before the first collection", 0, 0, 0, 1200},
		{"a tiny heap gets the headroom and no more", 1 * mb, 1 * mb, 0, 1200},
		{"a small heap grows by the headroom", 16 * mb, 8 * mb, 0, 300},
		{"so does one with many keys", 40 * mb, 10 * mb, 0, 120},
		{"a large heap of buckets grows by a quarter", 400 * mb, 5 * mb, 0, 25},
		{"a large heap of pointers doubles", 100 * mb, 100 * mb, 20 * mb, 100},
	} {
		if got := collectorPercent(c.live, c.withPointers, c.roots); got != c.want {
			t.Errorf("%s: %d percent, want %d", c.name, got, c.want)
		}
	}
}

func TestCollectorFollowsTheHeapUnlessGOGCIsSet(t *testing.T) {
	percent := func() uint64 {
		runtime.GC()
		sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	before := percent()
	t.Setenv("GOGC", "100")
	if TuneCollector(); percent() != before {
		t.Fatal("it overrode GOGC")
	}
	t.Setenv("GOGC", "")
	TuneCollector()
	buckets := make([]byte, 110<<20)
	child.Eventually(t, "a tight ratio for a large heap", func() bool { return percent() <= 55 })
	runtime.KeepAlive(buckets)
	child.Eventually(t, "the headroom for a small heap", func() bool { return percent() > 500 })
}
