package logging

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

func TestCapCountsWhatItLeavesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		core, logs := observer.New(zap.InfoLevel)
		c := NewCap(zap.New(core), 20, time.Second, "more")
		var allowed []int
		for _, lines := range []int{500, 20, 21} {
			n := 0
			for range lines {
				if c.Allow() {
					n++
				}
			}
			allowed = append(allowed, n)
			time.Sleep(time.Second)
			synctest.Wait()
		}
		var counts []int64
		for _, line := range logs.All() {
			counts = append(counts, line.Context[0].Integer)
		}
		if !slices.Equal(allowed, []int{20, 20, 20}) || !slices.Equal(counts, []int64{480, 1}) {
			t.Errorf("allowed %v and counted %v", allowed, counts)
		}
	})
}
