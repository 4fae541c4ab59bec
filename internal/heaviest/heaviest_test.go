package heaviest

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"
	"time"

	"sluice/test/testkit"
)

func ipv4(n uint32) netip.Addr {
	return netip.AddrFrom4([4]byte{byte(n >> 24), byte(n >> 16), byte(n >> 8), byte(n)})
}

func TestFewNamesAreExactInBothOrders(t *testing.T) {
	s := New(64)
	for range 3 {
		s.Add("many", time.Millisecond)
		s.Add("untimed", -1)
	}
	s.Add("many", 0)
	s.Add("slow", time.Second)
	many, untimed, slow := Item{"many", 4, 3 * time.Millisecond, false}, Item{"untimed", 3, 0, false}, Item{"slow", 1, time.Second, false}
	testkit.Equal(t, "by requests", s.Top(2, ByRequests), []Item{many, untimed})
	testkit.Equal(t, "by time", s.Top(5, ByTime), []Item{slow, many})
	testkit.Equal(t, "none", s.Top(0, ByTime), nil)
}

func TestLongNamesAreCut(t *testing.T) {
	s, start := New(8), strings.Repeat("x", MaxName)
	s.Add(start+"a", 0)
	s.Add(start+strings.Repeat("b", 1<<16), 0)
	testkit.Equal(t, "top", s.Top(2, ByRequests), []Item{{Name: start, Requests: 2}})
}

func TestFiguresAreNeverTooHighAndExactUnlessMarked(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	zipf := rand.NewZipf(random, 1.2, 1, 5000)
	s, exact := New(128), map[string]Item{}
	for range 50_000 {
		name, took := fmt.Sprint(zipf.Uint64()), time.Duration(random.IntN(3))
		s.Add(name, took)
		exact[name] = Item{Name: name, Requests: exact[name].Requests + 1, Time: exact[name].Time + took}
	}
	for _, order := range []Order{ByRequests, ByTime} {
		for i, got := range s.Top(128, order) {
			want := exact[got.Name]
			if got.Requests > want.Requests || got.Time > want.Time || !got.Estimated && got != want || i < 5 && got.Name != fmt.Sprint(i) {
				t.Errorf("place %d has %+v, whose true load is %+v", i, got, want)
			}
		}
	}
}

func TestHeavyPartOfAWideNetworkIsListedBesideIt(t *testing.T) {
	n := NewNetworks(1024)
	for i := range uint32(100) {
		n.Add(ipv4(10<<24|min(i, 50)<<8), 0)
	}
	testkit.Equal(t, "top", n.Top(5, ByRequests), []Item{{Name: "10.0.0.0/16", Requests: 100}, {Name: "10.0.50.0/24", Requests: 50}})
}

func TestNetworksAmongAMillionAddresses(t *testing.T) {
	random, n := rand.New(rand.NewPCG(1, 0)), NewNetworks(4096)
	for i := range uint32(1_000_000) {
		n.Add(ipv4(random.Uint32()), time.Millisecond)
		switch late := i - 500_000; { // these start when the tables have long been full
		case i < 500_000:
		case late%50 == 0:
			n.Add(ipv4(198<<24|18<<16|random.Uint32()>>16), time.Millisecond)
		case late%100 == 1:
			n.Add(netip.MustParseAddr(fmt.Sprintf("2001:db8:%x::1", random.IntN(1<<16))), time.Millisecond)
		case late%200 == 2:
			n.Add(ipv4(203<<24|113<<8|random.Uint32()>>24), time.Millisecond)
		case late%10_000 == 3:
			n.Add(netip.MustParseAddr("3fff:0:7::1"), time.Second)
		}
	}
	top := n.Top(10, ByRequests)
	testkit.Equal(t, "networks that stand out", len(top), 3)
	for i, want := range []Item{{Name: "198.18.0.0/16", Requests: 10_000}, {Name: "2001:db8::/32", Requests: 5000}, {Name: "203.0.113.0/24", Requests: 2500}} {
		if got := top[i]; got.Name != want.Name || got.Requests < want.Requests*95/100 || got.Requests > want.Requests+50 {
			t.Errorf("place %d has %+v, want about %+v", i, got, want)
		}
	}
	testkit.Equal(t, "by time", n.Top(1, ByTime), []Item{{"3fff:0:7::/48", 50, 50 * time.Second, true}})
	testkit.Equal(t, "allocations for a new address", testing.AllocsPerRun(1000, func() { n.Add(ipv4(random.Uint32()), time.Millisecond) }), 0)
}

func BenchmarkAdd(b *testing.B) {
	b.Run("new address", func(b *testing.B) {
		n := NewNetworks(1024)
		for i := uint32(0); b.Loop(); i++ {
			n.Add(ipv4(i*2654435761), time.Millisecond)
		}
	})
	b.Run("known agent", func(b *testing.B) {
		s := New(1024)
		for b.Loop() {
			s.Add("Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0", time.Millisecond)
		}
	})
}
