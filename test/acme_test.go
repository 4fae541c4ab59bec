//go:build unix

package test

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/zap"

	"sluice/proxy/server"
	"sluice/proxy/server/certs"
	"sluice/test/harness"
)

const ninetyDays = 90 * 24 * 3600

// config has a route for each host, and orders from this CA and no other.
func (p *pebble) config(listen, moreTLS string, hosts ...string) string {
	return fmt.Sprintf(`listen: %s
admin: {listen: "127.0.0.1:0"}
tls: {acme: {email: ops@example.com, directory: %q, ca_file: %q}, %s}
routes: [{host: [%s], backend: demo}]
`, listen, p.directory, p.caFile, moreTLS, strings.Join(hosts, ", "))
}

func stopCleanly(t *testing.T, s *harness.Sluice) {
	t.Helper()
	if s.Signal(syscall.SIGTERM); s.Wait() != 0 {
		t.Error("sluice did not stop cleanly")
	}
}

func TestACMEOverTLSAcrossReloadsAndRestarts(t *testing.T) {
	t.Parallel()
	ca := startPebble(t, ninetyDays)
	s := harness.Start(t, ca.config(ca.httpsAddr, "", "refused.example", "a.example"))
	first := ca.awaitCertificate(s.Addr, "a.example", "")
	s.WaitLog("rejectedIdentifier")
	newSocket(t, tls.Client(dialSocket(t, s.Addr).Conn, &tls.Config{RootCAs: ca.roots, ServerName: "a.example"})).
		sayHead("GET / HTTP/1.1 | Host: a.example").expectStatus(200)
	if scrape := adminAwaitMetrics(t, s, `sluice_certificate_expiry_timestamp_seconds{name="refused.example"} 0`); strings.Contains(scrape, `"a.example"} 0`) {
		t.Error("the certificate has no expiry in the metrics")
	}

	if ca.serial(s.Addr, "unknown.example") != "" {
		t.Error("an unknown name has a certificate")
	}
	config := ca.config(ca.httpsAddr, "", "a.example", "b.example")
	s.Reload(config)
	second := ca.awaitCertificate(s.Addr, "b.example", "")
	stopCleanly(t, s)

	// The first handshakes after a restart get the stored certificates.
	s = harness.Start(t, config, harness.Dir(s.Dir))
	if ca.serial(s.Addr, "a.example") != first || ca.serial(s.Addr, "b.example") != second {
		t.Error("the certificates changed with the restart")
	}
	s.Reload(ca.config(ca.httpsAddr, "", "b.example"))
	if ca.serial(s.Addr, "a.example") != "" {
		t.Error("a host that was removed still has its certificate")
	}
	stopCleanly(t, s)
	if ca.orders() != 2 {
		t.Errorf("two hosts took %d orders", ca.orders())
	}
}

// Two instances share a folder, and the CA can reach only the plain port of one.
func TestACMEOverHTTPForAFleet(t *testing.T) {
	t.Parallel()
	ca, state := startPebble(t, ninetyDays), t.TempDir()
	start := func(plain string) *harness.Sluice {
		return harness.Start(t, ca.config("127.0.0.1:0", "redirect_from: "+plain, "a.example"), harness.Env("STATE_DIRECTORY="+state))
	}
	reachable, other := start(ca.httpAddr), start("127.0.0.1:0")
	if ca.awaitCertificate(reachable.Addr, "a.example", "") != ca.awaitCertificate(other.Addr, "a.example", "") {
		t.Error("the instances have different certificates")
	}
	if !strings.Contains(ca.log(), "Attempting to validate w/ HTTP") {
		t.Errorf("the CA did not use HTTP-01:\n%s", ca.log())
	}
	if keys, _ := filepath.Glob(filepath.Join(state, "acme/certificates/*/a.example/*.key")); len(keys) != 1 {
		t.Errorf("the state folder has the keys %v", keys)
	}
	dialSocket(t, ca.httpAddr).sayHead("GET /.well-known/acme-challenge/old HTTP/1.1 | Host: a.example").expectStatus(308)
}

func TestOldCertificatesServeWhileTheCAIsDown(t *testing.T) {
	t.Parallel()
	ca, own := startPebble(t, 600), newIdentity(t, "own.example") // ten minutes are always due for renewal
	const files = "cert_file: cert.pem, key_file: key.pem"
	config := ca.config(ca.httpsAddr, files, "a.example", "own.example")
	s := harness.Start(t, config, harness.File("cert.pem", own.certPEM), harness.File("key.pem", own.keyPEM))
	old := ca.awaitCertificate(s.Addr, "a.example", "")
	stopCleanly(t, s)
	if ca.process.Kill(); ca.orders() != 1 {
		t.Errorf("one host without a file took %d orders", ca.orders())
	}

	s = harness.Start(t, config, harness.Dir(s.Dir))
	s.WaitLog("could not get certificate from issuer")
	s.Reload(ca.config(ca.httpsAddr, files, "a.example", "own.example", "new.example"))
	s.WaitLog("will retry")
	if ca.serial(s.Addr, "a.example") != old {
		t.Error("the old certificate is out of service")
	}
	newSocket(t, tls.Client(dialSocket(t, s.Addr).Conn, own.trust())).sayHead("GET / HTTP/1.1 | Host: own.example").expectStatus(200)
	stopCleanly(t, s)
}

// It runs in this process, since the binary checks for renewals only every ten minutes.
func TestACMERenewsWhileServing(t *testing.T) {
	t.Parallel()
	ca := startPebble(t, 4)
	roots, _ := os.ReadFile(ca.caFile)
	account := certs.Account{Directory: ca.directory, Roots: string(roots), Dir: t.TempDir(), CheckInterval: 200 * time.Millisecond}
	acme := &certs.ACME{Account: account, Hosts: []string{"a.example"}}
	s, err := server.Listen(server.Config{Listen: ca.httpsAddr, TLS: &certs.Config{ACME: acme}}, http.NotFoundHandler(), zap.NewNop())
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = s.Serve() }()
	ca.awaitCertificate(ca.httpsAddr, "a.example", ca.awaitCertificate(ca.httpsAddr, "a.example", ""))
	_ = s.Shutdown(t.Context())
	harness.Eventually(t, "the last order to end", func() bool {
		locks, _ := os.ReadDir(filepath.Join(account.Dir, "locks"))
		return len(locks) == 0
	})
}
