package replay

import (
	"math"
	"slices"
	"testing"
	"time"

	"sluice/internal/replay/accesslog"
)

func TestClientTableHoldsLittleMoreThanItsActiveClients(t *testing.T) {
	t.Parallel()
	const size, clients = 400, 40_000
	s := newClientTable(refillRate{1, 1}, size)
	for i := range clients {
		now := int64(i) * 1000 // each is active for a second, so 1,000 are at any time
		s.client(address(i), now).spend(s.rate, "", now, 1, 1)
		if len(s.clients) > 2000 {
			t.Fatalf("after %d clients it holds %d", i, len(s.clients))
		}
	}
	for i := clients - 1000; i < clients; i++ {
		if s.clients[address(i)] == nil {
			t.Fatalf("active client %d is forgotten", i)
		}
	}
}

func TestForgettingClientsKeepsTheTopAndMarksEstimates(t *testing.T) {
	t.Parallel()
	var hits []hit
	for round := range 2 { // the forgotten come back, and must not count twice
		for i := range 1050 {
			n := 1
			if i%70 == 0 {
				n = 4 + i/70 + round
			}
			hits = append(hits, repeat(n, time.Duration(round*600+i/10)*time.Second, address(i))...)
		}
	}
	yaml, text := oneLimit("rate: 5/s, burst: 3"), logText(hits)
	exact, forgotten := replayTexts(t, yaml, text), replaySmall(t, yaml, accesslog.MinHeld, 100, text)
	want, got := exact.Limits[0], forgotten.Limits[0]
	equal(t, "exact clients", want.Clients, Clients{Clients: 1050, ClientsRefused: 15})
	equal(t, "totals", forgotten.Totals, exact.Totals)
	equal(t, "hardest hit", got.HardestHit, want.HardestHit)
	equal(t, "bursts", got.SmallestBurst, want.SmallestBurst)
	equal(t, "clients", got.Clients, Clients{Clients: got.Clients.Clients, ClientsRefused: 15, ClientsEstimated: true})
	if n := got.Clients.Clients; n < 1040 || n > 1060 {
		t.Errorf("1,050 clients were counted as %d", n)
	}
	wantNote(t, forgotten, "figures about clients are estimates")

	tiny := replaySmall(t, yaml, accesslog.MinHeld, 8, text)
	equal(t, "refused clients, once they are forgotten too", tiny.Limits[0].RefusedEstimated, true)
	equal(t, "burst for all", tiny.Limits[0].SmallestBurst.All, want.SmallestBurst.All)
	wantNote(t, tiny, "may miss some refusals")
}

func TestDistinctCountIsGoodToOnePercent(t *testing.T) {
	t.Parallel()
	var s distinctCount
	for n := 1; n <= 400_000; n++ {
		s.add(address(n))
		if slices.Contains([]int{1, 100, 25_000, 100_000, 170_000, 400_000}, n) && math.Abs(float64(s.count())/float64(n)-1) > 0.01 {
			t.Errorf("%d names were counted as %d", n, s.count())
		}
	}
}
