//go:build unix

package test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sluice/test/harness"
)

// identity is a self-signed certificate, which is thus its own CA.
type identity struct{ name, certPEM, keyPEM string }

func newIdentity(t *testing.T, name string) identity {
	t.Helper()
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{DNSNames: []string{name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(1, 0, 0)}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	private, _ := x509.MarshalPKCS8PrivateKey(key)
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return identity{name, encode("CERTIFICATE", cert), encode("PRIVATE KEY", private)}
}

func (id identity) trust() *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(id.certPEM))
	return &tls.Config{RootCAs: roots, ServerName: id.name}
}

func TestTLSWithCertificateReload(t *testing.T) {
	t.Parallel()
	first, second := newIdentity(t, "first.example"), newIdentity(t, "second.example")
	s := harness.Start(t, poolYAML("", newWhoBackend(t))+"tls: {cert_file: cert.pem, key_file: key.pem}\nproxy_protocol: true",
		harness.File("cert.pem", first.certPEM), harness.File("key.pem", first.keyPEM))
	res, err := clientOver(t, &http.Transport{TLSClientConfig: first.trust(), ForceAttemptHTTP2: true}).Get("https://" + s.Addr)
	if err != nil || res.ProtoMajor != 2 || res.Header.Get("Who") != "127.0.0.1 https" {
		t.Fatalf("got %+v, %v", res, err)
	}
	dialSocket(t, s.Addr).get("/").expectStatus(400)
	open := newSocket(t, tls.Client(dialSocket(t, s.Addr).say(proxyV1).Conn, first.trust()))
	if got := open.get("/").expectStatus(200).Get("Who"); got != "198.51.100.7 https" {
		t.Errorf("got %q behind a PROXY header", got)
	}

	s.AwaitReload(func() { harness.WriteFile(t, filepath.Join(s.Dir, "cert.pem"), second.certPEM) })
	newSocket(t, tls.Client(dialSocket(t, s.Addr).Conn, first.trust())).get("/").expectStatus(200) // half a pair changes nothing
	s.ReloadFile("key.pem", second.keyPEM)
	newSocket(t, tls.Client(dialSocket(t, s.Addr).Conn, second.trust())).get("/").expectStatus(200)
	open.get("/").expectStatus(200)
}

func TestHTTPSBackendOnAPrivateCA(t *testing.T) {
	t.Parallel()
	id := newIdentity(t, "app.internal")
	pair, _ := tls.X509KeyPair([]byte(id.certPEM), []byte(id.keyPEM))
	b := httptest.NewUnstartedServer(http.HandlerFunc(echoLines))
	b.EnableHTTP2, b.TLS = true, &tls.Config{Certificates: []tls.Certificate{pair}, NextProtos: []string{"h2", "http/1.1"}}
	b.StartTLS()
	t.Cleanup(b.Close)
	s := harness.Start(t, poolYAML("tls: {ca_file: ca.pem, server_name: app.internal}", b.URL), harness.File("ca.pem", id.certPEM))
	if got := dialSocket(t, s.Addr).get("//a|b").expectStatus(200).Get("Seen"); got != "HTTP/1.1 //a|b []" {
		t.Errorf("got %q", got)
	}
	expectGRPCStream(t, s)

	s.Reload(poolYAML("tls: {ca_file: ca.pem, server_name: other.internal}", b.URL))
	dialSocket(t, s.Addr).get("/").expectStatus(502)
	s.WaitLog("not other.internal")
	s.Reload(poolYAML("tls: {server_name: app.internal}", b.URL))
	dialSocket(t, s.Addr).get("/").expectStatus(502)
}

func TestCertificatesByNameReloadApart(t *testing.T) {
	t.Parallel()
	a, b, renewed := newIdentity(t, "a.example"), newIdentity(t, "*.b.example"), newIdentity(t, "a.example")
	s := harness.Start(t, "routes: [{backend: demo}]\ntls: {cert_file: a.pem, key_file: a.key, certificates: [{cert_file: b.pem, key_file: b.pem}]}",
		harness.File("a.pem", a.certPEM), harness.File("a.key", a.keyPEM), harness.File("b.pem", b.certPEM+b.keyPEM))
	expectServed := func(id identity, name string) {
		t.Helper()
		trust := id.trust()
		trust.ServerName = name
		newSocket(t, tls.Client(dialSocket(t, s.Addr).Conn, trust)).get("/").expectStatus(200)
	}
	expectServed(a, "a.example")
	expectServed(b, "www.b.example")
	expectCommand(t, harness.Run(t, s.Dir, "check"), 0, "a.example        from a file, valid until", "*.b.example")

	s.AwaitReload(func() { harness.WriteFile(t, filepath.Join(s.Dir, "b.pem"), "broken") })
	harness.WriteFile(t, filepath.Join(s.Dir, "a.pem"), renewed.certPEM)
	harness.WriteFile(t, filepath.Join(s.Dir, "a.key"), renewed.keyPEM)
	s.WaitLog(harness.Reloaded)
	expectServed(renewed, "a.example")
	expectServed(b, "www.b.example")
}

func TestFileWithSeveralCertificatesIsRefused(t *testing.T) {
	t.Parallel()
	a, b := newIdentity(t, "a.example"), newIdentity(t, "b.example")
	check := func(text string) harness.Result {
		return harness.RunWith(t, harness.Args("check"), harness.File("all.pem", text),
			harness.File("config.yaml", "routes: [{backend: demo}]\ntls: {cert_file: all.pem, key_file: all.pem}"))
	}
	expectCommand(t, check(a.certPEM+a.keyPEM+b.certPEM+b.keyPEM), 1, "several keys", "tls.certificates")
	expectCommand(t, check(a.certPEM+a.keyPEM+b.certPEM), 1, "several sites", "tls.certificates")
	expectCommand(t, check(a.certPEM+a.certPEM+a.keyPEM), 0, "a.example")
}

// Check contacts no CA, so it may show the default one.
func TestCheckShowsWhatACMEWillOrder(t *testing.T) {
	t.Parallel()
	const routes = "\nroutes: [{host: [Example.com, www.example.com, '*.example.org', localhost], backend: demo}]"
	result := runWithConfig(t, "tls: {acme: {email: ops@example.com}, redirect_from: ':80'}"+routes, "check")
	result.Stdout += result.Stderr // the warnings
	expectCommand(t, result, 0,
		"\nexample.com      from https://acme-v02.api.letsencrypt.org/directory, kept in acme\nwww.example.com ", "Plain HTTP on :80",
		"no certificate for the wildcard *.example.org", "no certificate for localhost")
	for config, want := range map[string]string{
		"tls: {acme: {}}\nroutes: [{backend: demo}]":       "no route has a host",
		"tls: {redirect_from: ':80'}" + routes:             "there is no certificate",
		"tls: {acme: {email: ops}}" + routes:               "not an email address",
		"tls: {acme: {directory: /var/acme}}" + routes:     "for a folder, use dir",
		"tls: {acme: {}, redirect_from: ':8080'}" + routes: "another listener has the port",
	} {
		expectCommand(t, runWithConfig(t, config, "check"), 1, want)
	}
}

func TestRedirectListenerSharesTheBudgetAndTheShutdown(t *testing.T) {
	t.Parallel()
	id, plain := newIdentity(t, "app.example"), refusingAddr(t)
	config := func(from string) string {
		return poolYAML("", newWhoBackend(t)) + "tls: {cert_file: cert.pem, key_file: key.pem, redirect_from: '" + from + "'}"
	}
	files := []harness.Option{harness.File("cert.pem", id.certPEM), harness.File("key.pem", id.keyPEM)}
	s := harness.Start(t, config(plain), files...)
	client := dialSocket(t, plain)
	if got := client.sayHead("POST /a?b HTTP/1.1 | Host: " + plain).expectStatus(308).Get("Location"); got != "https://"+s.Addr+"/a?b" {
		t.Errorf("redirected to %q", got)
	}
	adminAwaitMetrics(t, s, "sluice_connection_descriptors 1")
	second := harness.RunWith(t, append(files, harness.File("config.yaml", "listen: 127.0.0.1:0\n"+config(plain)))...)
	expectCommand(t, second, 1, "choose another address with tls.redirect_from")

	s.Reload(config("127.0.0.1:0"))
	s.WaitLog(`["tls.redirect_from"]`)
	dialSocket(t, s.Addr) // a handshake that never starts does not hold up the end
	stopCleanly(t, s)
	client.expectEnd("")
	if strings.Contains(s.Logs(), "cut off") {
		t.Error("the shutdown ran into its timeout")
	}
}
