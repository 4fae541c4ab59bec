//go:build linux

package test

import (
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"sluice/test/harness"
)

func TestFloodCannotExhaustDescriptors(t *testing.T) {
	limited := fewDescriptors(t)
	t.Parallel()
	for turn, name := range []string{"silent", "waiting requests", "tunnels", "idle", "large streams without a window"}[:byFloodSize(2, 5)] {
		h := holdingNamed(name)
		eachSource(t, turn, h, func(t *testing.T, source func(int) string) {
			s := startFloodSite(t, "", false, limited)
			n := byFloodSize(min(h.few*5, 1100), min(h.many, 5000))
			s.expectVisitorServed("", func() { flood(t, s.Addr, n, source, h.hold) })
			if s.metric(`sluice_connections_evicted_total{resource="descriptors"}`) == 0 {
				t.Error("the evictions were not counted")
			}
		})
	}
}

func TestFloodCannotExhaustMemory(t *testing.T) {
	t.Parallel()
	for turn, h := range holdings {
		if !*fullFloods && !slices.Contains([]string{"unfinished headers", "streams without a window", "unfinished handshakes"}, h.name) {
			continue
		}
		eachSource(t, turn, h, func(t *testing.T, source func(int) string) {
			settings := "connection_memory: 8MiB"
			if *fullFloods {
				settings = ""
			}
			s, release := startFloodSite(t, settings, h.secure), func() {}
			s.expectVisitorServed("", func() {
				for range byFloodSize(1, 3) { // the later ones meet the garbage of the earlier
					release()
					release = flood(t, s.Addr, byFloodSize(h.few, h.many), source, h.hold)
				}
			})
			if *fullFloods && s.peakMB() >= 500 {
				t.Errorf("the process took %d MB", s.peakMB())
			}
			release()
			harness.Eventually(t, "the budget to be empty", func() bool {
				s.backend.CloseClientConnections() // within the budget, a request outlasts its client
				return s.metric("sluice_connection_memory_bytes") == 0
			})
		})
	}
}

func TestRequestsThatABackendNeverAnswersCannotKeepTheBudget(t *testing.T) {
	t.Parallel()
	const wait = "GET /wait HTTP/1.1\r\nHost: x\r\n\r\n"
	for name, hold := range map[string]func(net.Conn){
		"HTTP/1":                sending(wait),
		"HTTP/1, and a hang-up": func(c net.Conn) { sending(wait)(c); _ = c.(*net.TCPConn).CloseWrite() },
		"HTTP/2, and a hang-up": func(c net.Conn) { sending(http2Requests("/wait", 3))(c); _ = c.(*net.TCPConn).CloseWrite() },
	} {
		t.Run(name, func(t *testing.T) {
			s := startFloodSite(t, "connection_memory: 4MiB", false)
			const sent = 300 // ten times what the budget holds
			for i := range sent {
				flood(t, s.Addr, 1, func(int) string { return thousandAddresses(i) }, hold)
			}
			harness.Eventually(t, "evicted requests to end", func() bool {
				askFrom("127.2.0.1", s.Addr, false, "", "/small")
				return s.metric("sluice_connection_memory_bytes") <= 4<<20
			})
			for range 50 {
				if status := askFrom("127.2.0.1", s.Addr, false, "", "/small"); status != 200 {
					t.Fatalf("a visitor got %d", status)
				}
			}
			if strings.Contains(s.Logs(), "backend failed") {
				t.Error("an eviction was blamed on the backend")
			}
		})
	}
}

func TestFloodThroughALoadBalancerCountsAgainstItsSource(t *testing.T) {
	t.Parallel()
	s := startFloodSite(t, "connection_memory: 4MiB\nproxy_protocol: true\nclients: {trusted_proxies: [127.1.0.0/16]}", false)
	const visitor = "PROXY TCP4 203.0.113.7 192.0.2.1 50123 80\r\n"
	var early []net.Conn // idle for longer than any of the flood's
	for _, preamble := range []string{visitor, ""} {
		c, _ := dialFrom(oneAddress(0), s.Addr)
		defer c.Close()
		sending(preamble)(c)
		askOn(c, "/small")
		early = append(early, c)
	}
	hold := answered(proxyV1 + "GET /small HTTP/1.1\r\nHost: x\r\n\r\n")
	s.expectVisitorServed(visitor, func() { flood(t, s.Addr, 300, oneAddress, hold) })
	for i, c := range early {
		if askOn(c, "/small") != 200 {
			t.Errorf("connection %d was closed for the flood", i)
		}
	}
}

func TestFloodOfTheAdminListenerHarmsNobody(t *testing.T) {
	limited := fewDescriptors(t)
	t.Parallel()
	s := startFloodSite(t, "", false, limited)
	flood(t, strings.TrimPrefix(s.AdminURL, "http://"), 1100, oneAddress, holdingNamed("silent").hold)
	s.expectVisitorServed("", func() {})
}

func TestHonestConnectionsFromOneAddressAreAllServed(t *testing.T) {
	t.Parallel()
	s := startFloodSite(t, "connection_memory: 512MiB", false)
	n := byFloodSize(200, 15_000)
	conns := make(chan net.Conn, n)
	flood(t, s.Addr, n, oneAddress, func(c net.Conn) {
		if askOn(c, "/small") == 200 {
			conns <- c
		}
	})
	close(conns)
	served := 0
	for c := range conns {
		if _ = c.SetDeadline(time.Now().Add(time.Minute)); askOn(c, "/small") == 200 {
			served++
		}
	}
	if served != n {
		t.Errorf("%d of %d connections were served twice", served, n)
	}
	t.Logf("at most %d MB", s.peakMB())
}

// The budget's figures are estimates, which a new Go or larger buffers can outdate. The
// margin is for the race detector's larger stacks, and for what the first requests set up.
func TestEstimatesCoverRealMemory(t *testing.T) {
	t.Parallel()
	kinds := []holding{holdingNamed("idle"), holdingNamed("unfinished headers"), holdingNamed("tunnels"), unreadDownloads}
	if *fullFloods {
		kinds = append(slices.Clone(holdings), unreadDownloads)
	}
	for _, h := range kinds {
		t.Run(h.name, func(t *testing.T) {
			s := startFloodSite(t, "", h.secure)
			askFrom(oneAddress(0), s.Addr, h.secure, "", "/small")
			before, n := s.liveMemory(), byFloodSize(h.few/3, h.few)
			flood(t, s.Addr, n, oneAddress, h.hold)
			charged, last := 0, -1
			harness.Eventually(t, "the charge to settle", func() bool {
				last, charged = charged, s.metric("sluice_connection_memory_bytes")
				return charged == last && s.metric("sluice_connection_descriptors") >= n
			})
			taken := s.liveMemory() - before
			charged = s.metric("sluice_connection_memory_bytes")
			t.Logf("each connection takes %d bytes and is charged %d", taken/n, charged/n)
			if taken > charged*5/4+n*(12<<10)+1<<20 {
				t.Error("the estimate is too low")
			}
		})
	}
}
