package metrics

import (
	"net/http"
	"net/netip"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"sluice/proxy"
	"sluice/proxy/identity"
)

func sendFrom(e *proxy.Event, addr netip.Addr, name string, took time.Duration) *proxy.Event {
	e.Match.Client = identity.Client{Addr: addr, Address: identity.Address(name)}
	e.BackendTime = took
	return e
}

func scatteredAddr(i int) netip.Addr {
	n := uint32(i) * 2654435761 // an odd factor gives each i its own address
	return netip.AddrFrom4([4]byte{byte(n >> 24), byte(n >> 16), byte(n >> 8), byte(n)})
}

func TestHeaviestAmongAMillionAddresses(t *testing.T) {
	var tracker loadTracker
	e := &proxy.Event{}
	e.Request.Target = "/page;session=secret?key=secret"
	for i := range 1_000_000 {
		addr, took := scatteredAddr(i), time.Millisecond
		switch {
		case i%50 == 0:
			addr = netip.AddrFrom4([4]byte{198, 51, byte(i / 50 >> 8), byte(i / 50)})
		case i%5000 == 1:
			addr, took = netip.AddrFrom4([4]byte{203, 0, 113, byte(i / 5000)}), time.Second
		}
		tracker.count(sendFrom(e, addr, "", took))
		if i%300_000 == 0 {
			tracker.advance()
		}
	}
	h := tracker.heaviest()
	if got := h.Networks.ByRequests[0]; got.Name != "198.51.0.0/16" || got.Requests < 19_900 {
		t.Errorf("most requests: %+v", got)
	}
	if got := h.Networks.ByTime[0]; got.Name != "203.0.113.0/24" || got.BackendSeconds < 195 {
		t.Errorf("most time: %+v", got)
	}
	if got := h.Paths.ByRequests[0]; got.Name != "/page" || got.Requests != 1_000_000 || h.Requests != 1_000_000 {
		t.Errorf("the path is %+v, of %d requests", got, h.Requests)
	}
	for range loadEndedParts + 1 {
		tracker.advance()
	}
	if h := tracker.heaviest(); h.Requests != 0 || len(h.Networks.ByTime) != 0 {
		t.Errorf("old requests are still in the window: %+v", h)
	}
}

func TestAWideNetworkIncludesPartsThatNamedANarrowOne(t *testing.T) {
	var tracker loadTracker
	for _, part := range [][]string{{"198.51.1.1"}, {"198.51.2.1", "198.51.3.1"}} {
		for _, addr := range part {
			tracker.count(sendFrom(&proxy.Event{}, netip.MustParseAddr(addr), addr, 0))
		}
		tracker.advance()
	}
	if got := tracker.heaviest().Networks.ByRequests[0]; got != (Load{Name: "198.51.0.0/16", Requests: 3}) {
		t.Errorf("got %+v", got)
	}
}

func TestChallengesSuspensionsAndPassesAreCounted(t *testing.T) {
	table := newTable(t, "site")
	m := monitorOf(&table)
	for _, outcome := range []proxy.Outcome{proxy.OutcomeChallenged, proxy.OutcomeSuspended, proxy.OutcomeBlocked} {
		m.Observe(newEvent(table, 0, outcome))
	}
	withPass := newEvent(table, 0, proxy.OutcomeForwarded)
	withPass.Match.Client.Pass.Name = "pass:1"
	m.Observe(withPass)
	if s := m.Snapshot(); s.Total != (Traffic{Admitted: 1, Challenged: 1, Blocked: 2}) || s.Passes != 1 {
		t.Errorf("the total is %+v, with %d passes", s.Total, s.Passes)
	}
}

// BenchmarkLoadTracker is the worst case, in which nearly every address, network and path is new.
func BenchmarkLoadTracker(b *testing.B) {
	var tracker loadTracker
	names, paths := make([]string, 1<<14), make([]string, 1<<14)
	for i := range names {
		names[i], paths[i] = scatteredAddr(i).String(), "/wiki/Page_"+strconv.Itoa(i)+"?action=history"
	}
	var workers atomic.Int64
	b.ReportAllocs()
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		e := &proxy.Event{}
		e.Request.Header = http.Header{"User-Agent": {"Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36"}}
		for i := int(workers.Add(1)) * 5000; pb.Next(); i++ {
			e.Request.Target = paths[i%len(paths)]
			tracker.count(sendFrom(e, scatteredAddr(i), names[i%len(names)], time.Millisecond))
		}
	})
}
