package replay

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// visits is a log of 1,000 clients, of which a few come in ever larger waves.
func visits() []hit {
	random := rand.New(rand.NewPCG(1, 0))
	var hits []hit
	for client := range 1000 {
		n := 1
		if client%50 == 0 {
			n = 10 + client/12
		}
		for range n {
			at := time.Duration(client/50*1000+random.IntN(40)*125) * time.Millisecond
			hits = append(hits, hit{at, address(client), []string{"/", "/", "/dear"}[random.IntN(3)], []int{200, 200, 200, 304}[random.IntN(4)]})
		}
	}
	return hits
}

func TestSmallestBurstIsEnoughAndOneLessIsNot(t *testing.T) {
	text := logText(visits())
	for _, settings := range []string{"rate: 7/3s", "rate: 4/s, refund_on: [304], per: [ip, route]"} {
		t.Run(settings, func(t *testing.T) {
			t.Parallel()
			with := func(burst int64) LimitReport {
				return replayTexts(t, fmt.Sprintf(`
limits: [{name: a, burst: %d, %s}]
routes: [{path: /, backend: demo, limits: [a]}, {path: /dear, backend: demo, limits: [a], cost: 2}]
`, burst, settings), text).Limits[0]
			}
			bursts := with(2).SmallestBurst
			if bursts.P99 >= bursts.P999 || bursts.P999 >= bursts.All {
				t.Fatalf("the log does not tell the shares apart: %+v", bursts)
			}
			for burst, mayRefuse := range map[int64]int64{bursts.P99: 10, bursts.P999: 1, bursts.All: 0} {
				enough, short := with(burst), with(burst-1)
				if enough.ClientsRefused > mayRefuse || short.ClientsRefused <= mayRefuse {
					t.Errorf("burst %d refuses %d clients and one less %d; the line is at %d", burst, enough.ClientsRefused, short.ClientsRefused, mayRefuse)
				}
				equal(t, "bursts under another burst", enough.SmallestBurst, bursts)
			}
		})
	}
}

func TestSmallestBurstOfASharedBucket(t *testing.T) {
	text := logText(slices.Concat(repeat(4, 0, "192.0.2.1"), repeat(5, time.Second, "192.0.2.2")))
	l := replayTexts(t, oneLimit("rate: 2/s, burst: 6, per: global"), text).Limits[0]
	equal(t, "bursts", *l.SmallestBurst, Bursts{7, 7, 7})
	equal(t, "hardest hit", l.HardestHit, []Client{{Client: "192.0.2.2", Requests: 5, Refused: 1}})
}

func TestRefillIsExact(t *testing.T) {
	const year = 365 * 24 * 3600
	for _, c := range []struct {
		rate       refillRate
		span, want int64
	}{
		{refillRate{1, 3}, 2_999_999, 0},
		{refillRate{1, 3}, 3_000_000, 1},
		{refillRate{1_000_000, 1}, 7, 7},
		{refillRate{999_999_999_999, 10 * year}, 10*year*1e6 - 1, 999_999_999_998},
		{refillRate{1e12, 1}, year * 1e6, math.MaxInt64},
	} {
		equal(t, fmt.Sprint(c.rate, c.span), c.rate.refilled(c.span), c.want)
	}
}
