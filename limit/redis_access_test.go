//go:build unix

package limit

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"sluice/scripts"
	"sluice/test/redistest"
)

// manualACL is the command that the manual gives.
func manualACL(t *testing.T, user string) string {
	page, err := os.ReadFile("../docs/fleet.md")
	equal(t, "read", err, nil)
	return string(regexp.MustCompile("ACL SETUSER " + user + " .*").Find(page))
}

// works checks that every algorithm is decided in Redis, with nothing logged.
func (m *member) works() {
	m.t.Helper()
	for _, spec := range []Spec{{Ban: time.Hour}, {Algorithm: LeakyBucket, Burst: 2}, {Algorithm: SlidingWindow}, {Algorithm: Quota}, {Algorithm: Concurrency, Max: 2}} {
		rate := map[Algorithm]string{TokenBucket: "2/day", LeakyBucket: "2/day", SlidingWindow: "2/day", Quota: "2/year"}[spec.Algorithm]
		c := one(build(m.t, rate, spec), newClient())
		d := m.decide(m.t, c)
		d.Settle(refundAll)
		d.Release()
		m.admits(m.t, 2, c)
		_, err := m.Reset([]Charge{c})
		equal(m.t, "reset", err, nil)
	}
	m.said()
	equal(m.t, "fallbacks", m.Stats().Fallbacks, 0)
}

func TestProbeAndManualNameTheScriptsCommands(t *testing.T) {
	t.Parallel()
	find := func(pattern, text string) string {
		var commands []string
		for _, found := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			commands = append(commands, strings.ToUpper(found[1]))
		}
		return fmt.Sprint(slices.Compact(slices.Sorted(slices.Values(commands))))
	}
	const inLua = `(?:call\(|\{ )'([A-Z]+)'`
	want := find(inLua, scripts.Source())
	equal(t, "the probe's", find(inLua, scripts.Probe), want)
	equal(t, "the manual's", find(`\+(\w+)`, strings.Replace(manualACL(t, "sluice"), "+eval +evalsha", "", 1)), want)
}

func TestManualsACLIsTheLeast(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	options := RedisOptions{URL: "redis://sluice:PASSWORD@" + server.Addr}
	tell(t, server, manualACL(t, "sluice"))
	join(t, options).works()

	for _, command := range regexp.MustCompile(`\+\w+`).FindAllString(manualACL(t, "sluice"), -1) {
		tell(t, server, "acl setuser sluice -"+command[1:])
		m := join(t, options)
		equal(t, "recovered without "+command, m.redis.Reconnect() == nil, false)
		m.said(saysDown)
		m.mentions("give the Redis user the ACL")
		equal(t, "the command is named", strings.Contains(strings.ToLower(m.logText()), command[1:]), true)
		equal(t, "close", m.Close(), nil)
		tell(t, server, "acl setuser sluice", command)
	}
}

func TestNarrowedACLDoesNotFlap(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	tell(t, server, manualACL(t, "sluice"))
	m := join(t, RedisOptions{URL: "redis://sluice:PASSWORD@" + server.Addr})
	tell(t, server, "acl setuser sluice -getrange")
	m.admits(t, 2, one(build(t, "2/day", Spec{Algorithm: SlidingWindow}), "a"))
	equal(t, "recovered", m.redis.Reconnect() == nil, false)
	m.said(saysDown)
	m.mentions("give the Redis user the ACL")
	tell(t, server, "acl setuser sluice +getrange")
	m.said(saysDown, saysBack)
}

func TestWrongPassword(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	server.Kill()
	m := join(t, RedisOptions{URL: "redis://sluice:hunter2@" + server.Addr})
	server.Restart()
	m.said(saysDown, "redis still fails")
	m.mentions("check the user and password")
	equal(t, "recovered", m.redis.Reconnect() == nil, false)
	tell(t, server, manualACL(t, "sluice"), ">hunter2")
	m.said(saysDown, "redis still fails", saysBack)
	equal(t, "password in the log", strings.Contains(m.logText(), "hunter2"), false)
}

func TestMisdirectedURLs(t *testing.T) {
	t.Parallel()
	plain, node := redistest.Start(t), loneCluster(t)
	sentinel := watch(t, portOf(plain.Addr))
	noAuth := redistest.Start(t, "--rename-command", "auth", "", "--rename-command", "hello", "")
	for _, c := range []struct {
		mode      Mode
		url, says string
	}{
		{Single, node.URL(), "check that redis.mode"},
		{Single, sentinel.URL(), "check that redis.mode"},
		{Cluster, plain.URL(), "check that redis.mode"},
		{Sentinel, plain.URL() + "?master_name=main", "check that redis.mode"},
		{Sentinel, sentinel.URL() + "?master_name=other", "knows no master by the master_name"},
		{Single, "redis://:hunter2@" + noAuth.Addr, "unknown command"},
		{Cluster, "redis://:hunter2@" + noAuth.Addr, "unknown command"},
	} {
		m := join(t, RedisOptions{URL: c.url, Mode: c.mode})
		m.said(saysDown)
		m.mentions(c.says)
		equal(t, "password in the log", strings.Contains(m.logText(), "hunter2"), false)
		m.admits(t, 1, one(yearly(t, 1), "a"))
	}
}

func TestBadURLsNeverQuoteAPassword(t *testing.T) {
	t.Parallel()
	for _, url := range []string{
		"redis://:hun/ter2@host", "redis://u:12/hunter2@host", "redis://:12#hunter2@host", "redis://:12?hunter2@host",
		"redis://:%hunter2@host", "hunter2:hunter2@host", "http://:hunter2@host", "redis://:hunter2@host:port",
		"redis://host?master_name=m&password=a&hunter2", "redis://host?master_name=m&password=a;hunter2",
		"redis://:hunter2@host?master_name=m&addr=hunter2", " redis://:hunter2@host",
	} {
		for _, mode := range []Mode{Single, Sentinel, Cluster} {
			if err := (RedisOptions{URL: url, Mode: mode}).Validate(); err == nil || strings.Contains(err.Error(), "ter2") {
				t.Errorf("%s as %s: %v", url, mode, err)
			}
		}
	}
	for want, o := range map[string]RedisOptions{
		"(no master_name)":                    {URL: "redis://host", Mode: Sentinel},
		"(unexpected option: master_name)":    {URL: "redis://host?master_name=m"},
		"(invalid URL scheme: unix)":          {URL: "unix:///redis.sock", Mode: Cluster},
		"only database 0":                     {URL: "redis://host/10", Mode: Cluster},
		"is not TLS":                          {URL: "redis://host", CAFile: "ca.pem"},
		"redis.go holds no PEM certificate":   {URL: "rediss://host", CAFile: "redis.go"},
		`"{a}" would choose the cluster slot`: {URL: "redis://host", Prefix: "{a}"},
	} {
		if err := o.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %s", o, err, want)
		}
	}
}

func TestUnixSocketWithPassword(t *testing.T) {
	t.Parallel()
	dir, err := os.MkdirTemp("", "") // t.TempDir is too long for a socket
	equal(t, "mkdir", err, nil)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	socket := filepath.Join(dir, "redis.sock")
	redistest.Start(t, "--unixsocket", socket, "--requirepass", "p@ss/word")
	join(t, RedisOptions{URL: "unix://:p%40ss%2Fword@" + socket + "?db=3"}).works()
}

// secure returns a certificate for 127.0.0.1, a port, and the arguments with which a server serves TLS there.
func secure(t *testing.T) (certFile string, listen func() (port string, args []string)) {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	fields := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour)}
	fields.Subject.CommonName = "redis"
	cert, err := x509.CreateCertificate(rand.Reader, fields, fields, key.Public(), key)
	equal(t, "certificate", err, nil)
	private, _ := x509.MarshalPKCS8PrivateKey(key)
	save := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		equal(t, "save", os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600), nil)
		return path
	}
	certFile, keyFile := save("CERTIFICATE", cert), save("PRIVATE KEY", private)
	return certFile, func() (string, []string) {
		port := strconv.Itoa(redistest.Port(t))
		return port, []string{
			"--tls-port", port, "--tls-cert-file", certFile, "--tls-key-file", keyFile, "--tls-ca-cert-file", certFile,
			"--tls-auth-clients", "no", "--tls-replication", "yes",
		}
	}
}

func TestTLSAndUsersInEveryMode(t *testing.T) {
	t.Parallel()
	for _, mode := range []Mode{Single, Sentinel, Cluster} {
		t.Run(mode.String(), func(t *testing.T) {
			t.Parallel()
			certFile, listen := secure(t)
			port, args := listen()
			url := "rediss://sluice:PASSWORD@127.0.0.1:" + port
			var master *redistest.Server
			switch mode {
			case Single:
				master, url = redistest.Start(t, args...), url+"?client_name=sluice"
				tell(t, master, manualACL(t, "sluice"), "+client|setname")
			case Sentinel:
				master = redistest.Start(t, args...)
				tell(t, master, manualACL(t, "sluice"), "+select")
				sentinelPort, args := listen()
				sentinel := watch(t, port, args...)
				tell(t, sentinel, manualACL(t, "asker"))
				defer func() { equal(t, "denials", fmt.Sprint(sentinel.Client.Do(t.Context(), "acl", "log").Val()), "[]") }()
				url = "rediss://asker:PASSWORD@127.0.0.1:" + sentinelPort + "/2?master_name=main&username=sluice&password=PASSWORD"
			case Cluster:
				master = loneCluster(t, append(args, "--tls-cluster", "yes")...)
				tell(t, master, manualACL(t, "sluice"), "+cluster|slots +asking")
			}
			m := join(t, RedisOptions{URL: url, Mode: mode, CAFile: certFile})
			m.works()
			tell(t, master, "client kill user sluice") // an idle connection that closes is no outage
			m.works()

			untrusting := join(t, RedisOptions{URL: url, Mode: mode})
			untrusting.said(saysDown)
			untrusting.mentions("check redis.ca_file")
		})
	}
}
