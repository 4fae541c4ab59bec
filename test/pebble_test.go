//go:build unix

package test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sluice/test/child"
	"sluice/test/harness"
	"sluice/test/redistest"
)

// pebble is Let's Encrypt's test CA, on loopback. To it every name is 127.0.0.1, and
// it refuses to issue for refused.example.
type pebble struct {
	t       *testing.T
	process *child.Process

	directory           string
	caFile              string         // the root for directory
	roots               *x509.CertPool // for the certificates that it issues
	httpAddr, httpsAddr string         // where it looks for the two challenges
}

func findPebble(t *testing.T, program string) string {
	path, err := exec.LookPath(program)
	if err != nil && os.Getenv("CI") != "" {
		t.Fatalf("this test needs Pebble: %v", err)
	}
	if err != nil {
		t.Skipf("this test needs %s, from Debian's package pebble", program)
	}
	return path
}

func startPebble(t *testing.T, lifetimeSeconds int) *pebble {
	const clusterBus = 10_000 // Port reserves that one too, and holds no UDP socket on it
	dns := fmt.Sprint("127.0.0.1:", redistest.Port(t)+clusterBus)
	child.Start(t, exec.Command(findPebble(t, "pebble-challtestsrv"),
		"-dns01", dns, "-defaultIPv6", "", "-http01", "", "-https01", "", "-tlsalpn01", "", "-management", "127.0.0.1:0"))

	dir, id := t.TempDir(), newIdentity(t, "localhost")
	api, management, httpPort, httpsPort := redistest.Port(t), redistest.Port(t), redistest.Port(t), redistest.Port(t)
	harness.WriteFile(t, filepath.Join(dir, "cert.pem"), id.certPEM)
	harness.WriteFile(t, filepath.Join(dir, "key.pem"), id.keyPEM)
	harness.WriteFile(t, filepath.Join(dir, "pebble.json"), fmt.Sprintf(`{"pebble": {
		"listenAddress": "127.0.0.1:%d", "managementListenAddress": "127.0.0.1:%d", "httpPort": %d, "tlsPort": %d,
		"certificate": "cert.pem", "privateKey": "key.pem", "certificateValidityPeriod": %d, "domainBlocklist": ["refused.example"]}}`,
		api, management, httpPort, httpsPort, lifetimeSeconds))
	cmd := exec.Command(findPebble(t, "pebble"), "-config", "pebble.json", "-dnsserver", dns)
	cmd.Dir, cmd.Env = dir, []string{"PEBBLE_VA_NOSLEEP=1", "PEBBLE_WFE_NONCEREJECT=0"}
	p := &pebble{
		t: t, process: child.Start(t, cmd), roots: x509.NewCertPool(),
		directory: fmt.Sprintf("https://localhost:%d/dir", api), caFile: filepath.Join(dir, "cert.pem"),
		httpAddr: fmt.Sprint("127.0.0.1:", httpPort), httpsAddr: fmt.Sprint("127.0.0.1:", httpsPort),
	}
	client := clientOver(t, &http.Transport{TLSClientConfig: id.trust()})
	fetch := func(url string) []byte {
		res, err := client.Get(url)
		if err != nil {
			return nil
		}
		defer res.Body.Close()
		body, _ := io.ReadAll(res.Body)
		return body
	}
	harness.Eventually(t, "Pebble to start", func() bool {
		return fetch(p.directory) != nil && p.roots.AppendCertsFromPEM(fetch(fmt.Sprintf("https://localhost:%d/roots/0", management)))
	})
	return p
}

func (p *pebble) log() string { return p.process.Stdout.String() }

func (p *pebble) orders() int { return strings.Count(p.log(), "Added order") }

// serial identifies the certificate that addr serves for host. It is empty unless
// that is a valid one from this CA.
func (p *pebble) serial(addr, host string) string {
	c, err := tls.DialWithDialer(&net.Dialer{Timeout: child.Patience}, "tcp", addr, &tls.Config{RootCAs: p.roots, ServerName: host})
	if err != nil {
		return ""
	}
	defer c.Close()
	return c.ConnectionState().PeerCertificates[0].SerialNumber.String()
}

// awaitCertificate returns the serial once host has a certificate other than old.
func (p *pebble) awaitCertificate(addr, host, old string) (serial string) {
	p.t.Helper()
	harness.Eventually(p.t, "a new certificate for "+host, func() bool {
		serial = p.serial(addr, host)
		return serial != "" && serial != old
	})
	return serial
}
