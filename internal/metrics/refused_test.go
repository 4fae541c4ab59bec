package metrics

import (
	"slices"
	"strconv"
	"sync"
	"testing"
)

func TestMostRefusedAreCountedExactlyAndRanked(t *testing.T) {
	table := newRefusedClients()
	want := []RefusedClient{{"a", "login", false, 3000}, {"a", "login", true, 2000}, {"a", "site", false, 1000}, {"b", "site", false, 1000}}
	var senders sync.WaitGroup
	for range 4 {
		senders.Go(func() {
			for _, c := range want {
				for range c.Refusals / 4 {
					table.count(refusal{c.Client, c.Limit, c.Shadow})
				}
			}
		})
	}
	senders.Wait()
	if got := table.top(10); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := table.top(2); !slices.Equal(got, want[:2]) {
		t.Errorf("the top two are %v", got)
	}
}

// The heavy clients arrive when the table is already full, and each makes one refusal in 200.
func TestHeavyClientsStandOutInAFloodOfDistinctOnes(t *testing.T) {
	const before, during, heavy = 20_000, 100_000, 5
	table := newRefusedClients()
	for i := range before + during {
		table.count(refusal{client: strconv.Itoa(i), limit: "site"})
		if i >= before && i%200 < heavy {
			table.count(refusal{client: "heavy" + strconv.Itoa(i%200), limit: "site"})
		}
	}
	for _, c := range table.top(heavy) {
		if sent := uint64(during / 200); c.Refusals > sent || c.Refusals < sent*9/10 {
			t.Errorf("%s has %d refusals; each heavy client had %d", c.Client, c.Refusals, sent)
		}
	}
	if n := len(table.top(before + during)); n > refusedSets*refusedWays {
		t.Errorf("%d clients are tracked", n)
	}
}

func TestRefusalsLeaveTheWindow(t *testing.T) {
	table := newRefusedClients()
	for range 3 {
		table.count(refusal{client: "a"})
	}
	table.advance()
	table.count(refusal{client: "a"})
	for range windowParts - 2 {
		table.advance()
	}
	for _, want := range [][]RefusedClient{{{Client: "a", Refusals: 4}}, {{Client: "a", Refusals: 1}}, {}} {
		if got := table.top(10); !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
		table.advance()
	}
}

func TestClientsOfAPastFloodGiveUpTheirPlaces(t *testing.T) {
	table := newRefusedClients()
	for i := range 10 * refusedSets * refusedWays {
		for range 5 {
			table.count(refusal{client: strconv.Itoa(i)})
		}
	}
	for range windowParts {
		table.advance()
	}
	table.count(refusal{client: "new"})
	if got, want := table.top(10), []RefusedClient{{Client: "new", Refusals: 1}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestHeavyClientsOfOneSetDoNotEvictEachOther(t *testing.T) {
	var set refusedSet
	for stranger := range uint64(100) {
		set.countUntracked(100+stranger, refusal{})
	}
	const rounds = 50
	for range rounds {
		for hash := uint64(1); hash <= refusedWays; hash++ {
			if !set.countTracked(hash) {
				set.countUntracked(hash, refusal{})
			}
		}
	}
	for way := range refusedWays {
		if n := set.refusals(way); n < rounds-refusedWays {
			t.Errorf("way %d has %d refusals of %d", way, n, rounds)
		}
	}
}
