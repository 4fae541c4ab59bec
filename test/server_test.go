//go:build unix

package test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"

	"github.com/pires/go-proxyproto"

	"sluice/test/harness"
)

func TestOversizedHeadersGet431(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "routes: [{backend: demo}]")
	dialSocket(t, s.Addr).get("/", "Cookie: "+strings.Repeat("x", 63<<10)).expectStatus(200)
	dialSocket(t, s.Addr).get("/", "Cookie: "+strings.Repeat("x", 69<<10)).expectStatus(431)
}

// newWhoBackend reports the client's address and scheme in the header Who.
func newWhoBackend(t *testing.T) string {
	b := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Who", r.Header.Get("X-Real-IP")+" "+r.Header.Get("X-Forwarded-Proto"))
	}))
	t.Cleanup(b.Close)
	return b.URL
}

const proxyV1 = "PROXY TCP4 198.51.100.7 192.0.2.1 50123 80\r\n"

func TestProxyProtocolIsReadFromTrustedPeersOnly(t *testing.T) {
	t.Parallel()
	routes := "\nroutes: [{backend: '" + newWhoBackend(t) + "'}]"
	s := harness.Start(t, "proxy_protocol: true\nclients: {trusted_proxies: [127.0.0.0/8]}"+routes)
	dialSocket(t, s.Addr) // a silent peer delays nobody

	v2 := proxyproto.HeaderProxyFromAddrs(2, &net.TCPAddr{IP: net.ParseIP("2001:db8::7"), Port: 1}, &net.TCPAddr{IP: net.IPv6loopback, Port: 80})
	_ = v2.SetTLVs([]proxyproto.TLV{{Type: proxyproto.PP2_TYPE_NOOP, Value: make([]byte, 600)}})
	proxyV2, _ := v2.Format()
	for header, want := range map[string]string{
		proxyV1: "198.51.100.7 http", string(proxyV2): "2001:db8::7 http", "PROXY UNKNOWN\r\n": "127.0.0.1 http", "": "127.0.0.1 http",
	} {
		client := dialSocket(t, s.Addr).say(header)
		for range 2 {
			if got := client.sayHead("POST / HTTP/1.1 | Host: a").expectStatus(200).Get("Who"); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
	dialSocket(t, s.Addr).say("PROXY TCP4 nonsense\r\n").get("/").expectEnd("")

	s.Reload("proxy_protocol: true\nclients: {trusted_proxies: [10.0.0.0/8]}" + routes)
	dialSocket(t, s.Addr).say(proxyV1).get("/").expectStatus(400)
	dialSocket(t, s.Addr).get("/").expectStatus(200)
}

func TestShutdownDrainsRequestsWaitersAndTunnels(t *testing.T) {
	t.Parallel()
	s, b := startWithSocketBackend(t, "max_in_flight: 1, queue_timeout: 1m")
	tunnel, tunnelEnd := openTunnel(s, b)
	idle := askAs(t, s, 1)
	worker := b.accept().expectHead(askedBy(1)).sayHead(emptyOK)
	idle.expectStatus(200)
	running := askAs(t, s, 2)
	worker.expectHead(askedBy(2))
	waiting := askAs(t, s, 3)
	awaitQueue(t, s, 1, 1)

	s.Signal(syscall.SIGTERM)
	idle.expectEnd("")
	worker.sayHead(emptyOK).expectHead(askedBy(3)).sayHead(emptyOK)
	for _, client := range []*socket{running, waiting} {
		client.expectHead("HTTP/1.1 200 OK | Connection: close | Content-Length: 0").expectEnd("")
	}
	tunnel.say("last")
	_ = tunnelEnd.expect("last").say("words").Close()
	tunnel.expectEnd("words")
	if code := s.Wait(); code != 0 {
		t.Errorf("exit code %d", code)
	}
}

func TestShutdownTimeoutCutsWhatIsLeft(t *testing.T) {
	t.Parallel()
	b := newSocketBackend(t)
	s := harness.Start(t, poolYAML("", b.URL)+"shutdown_timeout: 200ms")
	tunnel, _ := openTunnel(s, b)
	running := askAs(t, s, 1)
	b.accept().expectHead(askedBy(1))
	s.Signal(syscall.SIGTERM)
	tunnel.expectEnd("")
	running.expectEnd("")
	if code := s.Wait(); code != 0 {
		t.Errorf("exit code %d", code)
	}
}

func TestShutdownDelayServesWhileNotReady(t *testing.T) {
	t.Parallel()
	config := poolYAML("", newWhoBackend(t))
	s := harness.Start(t, config+"shutdown_delay: 1h")
	s.Signal(syscall.SIGTERM)
	s.WaitLog("not ready, but still serving")
	requireStatus(t, "/readyz", s.Get(s.AdminURL+"/readyz"), 503)
	dialSocket(t, s.Addr).get("/").expectStatus(200)
	stopCleanly(t, s) // with a second signal

	s = harness.Start(t, config+"shutdown_delay: 100ms")
	stopCleanly(t, s)
}

func TestRequestOfAmbiguousLengthIsTheConnectionsLast(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, poolYAML("", newWhoBackend(t)))
	const chunked = "POST / HTTP/1.1 | Host: a | Transfer-Encoding: chunked"
	client := dialSocket(t, s.Addr)
	client.sayHead(chunked).say("0\r\n\r\n").expectStatus(200)
	client.sayHead(chunked + " | Content-Length: 3").say("0\r\n\r\n").get("/smuggled").expectStatus(200)
	client.expectEnd("")

	client = dialSocket(t, s.Addr)
	client.sayHead("POST / HTTP/1.0 | Connection: keep-alive | Transfer-Encoding: chunked").get("/smuggled").expectStatus(200)
	client.expectEnd("")
}
