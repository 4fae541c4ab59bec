package slow

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestSlowestTransfersAreCutOffOnlyWhileOthersWait(t *testing.T) {
	const backendIsSlow = -1
	for name, c := range map[string]struct {
		rates      []int
		waiting    int
		unfit      int
		wantCutOff []int
	}{
		"nobody waits":              {[]int{1, 2, 3, 4}, 0, 0, nil},
		"half the slots":            {[]int{1, 2}, 9, 0, nil},
		"others wait for that half": {[]int{2, 1}, 1, 1, []int{1}},
		"down to half":              {[]int{40_000, 600, 0, 20_000}, 1, 0, []int{0, 600}},
		"fast enough":               {[]int{MinRate, 60_000, 1_000_000, 49_000}, 9, 0, []int{49_000}},
		"not the client's lag":      {[]int{backendIsSlow, backendIsSlow, backendIsSlow}, 9, 0, nil},
	} {
		synctest.Test(t, func(t *testing.T) {
			m := &Monitor{Load: func() Load { return Load{4, c.waiting, c.unfit} }}
			cutOff := make(chan int, len(c.rates))
			for _, rate := range c.rates {
				transfer := m.Watch(func() { cutOff <- rate })
				transfer.Stream()
				go func() {
					defer transfer.Done()
					for range 30 { // a socket shows its progress every two seconds
						if rate != backendIsSlow {
							transfer.StartWait()
						}
						if time.Sleep(2 * time.Second); rate != backendIsSlow {
							transfer.EndWait(2 * rate)
						}
					}
				}()
			}
			time.Sleep(time.Hour)
			var got []int
			for len(cutOff) > 0 {
				got = append(got, <-cutOff)
			}
			if want := (Stats{uint64(len(c.rates)), uint64(len(got))}); !slices.Equal(got, c.wantCutOff) || m.Stats() != want || m.timer != nil {
				t.Errorf("%s: cut off %v with %+v, want %v", name, got, m.Stats(), c.wantCutOff)
			}
		})
	}
}
