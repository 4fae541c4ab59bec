//go:build unix

package test

import (
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sluice/test/harness"
)

// serveOnSocket serves HTTP/1.1 and h2c, and returns the URL.
func serveOnSocket(t *testing.T, handler http.HandlerFunc) string {
	dir, err := os.MkdirTemp("", "s") //nolint:usetesting // a test's own folder is too long for a socket
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	listener, err := net.Listen("unix", filepath.Join(dir, "app.sock"))
	if err != nil {
		t.Fatal(err)
	}
	b := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler, Protocols: cleartextHTTP2()}} //nolint:gosec // a test's server
	b.Config.Protocols.SetHTTP1(true)
	b.Start()
	t.Cleanup(b.Close)
	return "unix://" + listener.Addr().String()
}

func TestBackendOnAUnixSocket(t *testing.T) {
	t.Parallel()
	checked := make(chan string, 1)
	url := serveOnSocket(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/health" {
			checked <- r.Host
		}
		w.Header().Set("Seen-Host", r.Host)
		echoLines(w, r)
	})
	s := harness.Start(t, `
backends: [{name: app, urls: ["`+url+`.gone", "`+url+`"], health_check: {path: /health, interval: 1h}}]
routes: [{backend: "`+url+`"}, {path: /pool, backend: app}]`)
	s.WaitLog("no such file")
	if host := <-checked; host != "localhost" {
		t.Errorf("the check asked for %q", host)
	}
	for _, path := range []string{"/", "/pool", "/pool"} {
		if got := s.Do(http.MethodPost, path, "hi", "Host: app.example"); got.Body != "HI\n" || got.Header.Get("Seen-Host") != "app.example" {
			t.Errorf("%s: got %+v", path, got)
		}
	}
	if got := dialSocket(t, s.Addr).sayHead("GET / HTTP/1.0").expectStatus(200).Get("Seen-Host"); got != "localhost" {
		t.Errorf("a request without Host got %q", got)
	}
	expectGRPCStream(t, s)
	if got := harness.Run(t, s.Dir, "check"); got.Code != 0 || !strings.Contains(got.Stdout, url+".gone, "+url) {
		t.Errorf("check: %+v", got)
	}
}

func TestPinnedCertificateIsTheOnlyOneAccepted(t *testing.T) {
	t.Parallel()
	id := newIdentity(t, "appliance.local")
	pair, _ := tls.X509KeyPair([]byte(id.certPEM), []byte(id.keyPEM))
	b := httptest.NewUnstartedServer(http.HandlerFunc(echoLines))
	b.EnableHTTP2, b.TLS = true, &tls.Config{Certificates: []tls.Certificate{pair}, NextProtos: []string{"h2", "http/1.1"}}
	b.Config.ErrorLog = log.New(io.Discard, "", 0)
	b.StartTLS()
	t.Cleanup(b.Close)
	printed := strings.ReplaceAll(fmt.Sprintf("% X", sha256.Sum256(pair.Certificate[0])), " ", ":")
	s := harness.Start(t, poolYAML(`tls: {fingerprint: "sha256 Fingerprint=`+printed+`"}`, b.URL))
	dialSocket(t, s.Addr).get("/").expectStatus(200)
	expectGRPCStream(t, s)

	s.Reload(poolYAML("tls: {fingerprint: "+strings.Repeat("ab", 32)+"}", b.URL))
	dialSocket(t, s.Addr).get("/").expectStatus(502)
	s.WaitLog("it has " + printed)
}

func TestListedUpgradesAreTunnelled(t *testing.T) {
	t.Parallel()
	const (
		plain     = "POST /exec HTTP/1.1 | Content-Length: 0 | Host: a"
		kubectl   = "POST /exec HTTP/1.1 | Connection: Upgrade | Content-Length: 0 | Host: a | Upgrade: SPDY/3.1"
		switching = "HTTP/1.1 101 Switching Protocols | Connection: Upgrade | Upgrade: SPDY/3.1"
	)
	s, b := startWithSocketBackend(t, "upgrades: [spdy/3.1], max_in_flight: 1")
	for range 2 { // a tunnel holds no slot
		client := dialSocket(t, s.Addr).sayHead(kubectl)
		backend := b.accept().expectHead(kubectl).sayMessage(switching + " || hello")
		client.expectHead(switching).expect("hello").say("ping")
		backend.expect("ping")
	}
	openTunnel(s, b)

	client := dialSocket(t, s.Addr).sayHead(webSocketRequest)
	b.accept().expectHead(webSocketRequest).sayHead(switching)
	client.expectStatus(502)

	s.Reload(poolYAML("", b.URL))
	client = dialSocket(t, s.Addr).sayHead(kubectl)
	b.accept().expectHead(plain).sayHead(switching)
	client.expectStatus(502)
}

func TestHealthCheckAsksForAHostOfTheRoutes(t *testing.T) {
	t.Parallel()
	b := newSocketBackend(t)
	harness.Start(t, `
backends: [{name: app, urls: ["`+b.URL+`"], health_check: {path: /health}}]
routes: [{host: shop.example, backend: app}]`)
	b.accept().expectHead("GET /health HTTP/1.1 | Connection: close | Host: shop.example | User-Agent: sluice-health-check")
}
