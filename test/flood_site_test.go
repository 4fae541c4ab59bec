//go:build linux

package test

import (
	"bufio"
	"crypto/tls"
	"flag"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sluice/test/harness"
	"sluice/test/redistest"
)

var fullFloods = flag.Bool("full-floods", false, "run the connection floods at full size, which takes minutes; use it without -race")

func byFloodSize(small, full int) int {
	if *fullFloods {
		return full
	}
	return small
}

// floodSite is a Sluice on Redis whose path /visit admits a fixed number of requests.
type floodSite struct {
	*harness.Sluice
	t       *testing.T
	secure  bool
	allowed int
	backend *httptest.Server
}

func startFloodSite(t *testing.T, settings string, secure bool, opts ...harness.Option) floodSite {
	id, allowed, backend := newIdentity(t, "x"), byFloodSize(20, 1000), newFloodBackend(t)
	if secure {
		settings += "\ntls: {cert_file: cert.pem, key_file: key.pem}"
	}
	config := harness.RedisYAML("single", redistest.Start(t).URL()) + settings + fmt.Sprintf(`
admin: {listen: "127.0.0.1:0"}
limits: [{name: visits, rate: %d/24h, algorithm: sliding_window}]
routes: [{path: /visit, backend: %[2]q, limits: [visits]}, {backend: %[2]q}]`, allowed, backend.URL)
	s := harness.Start(t, config, append(opts, harness.Env("GOMEMLIMIT=1GiB"), harness.File("cert.pem", id.certPEM), harness.File("key.pem", id.keyPEM))...)
	return floodSite{s, t, secure, allowed, backend}
}

// fewDescriptors starts Sluice after `ulimit -n 1024`. Call it before t.Parallel:
// a script cannot be run while a fork in another test still has it open for writing.
func fewDescriptors(t *testing.T) harness.Option {
	script := filepath.Join(t.TempDir(), "sluice")
	if err := os.WriteFile(script, fmt.Appendf(nil, "#!/bin/sh\nulimit -n 1024\nexec '%s' \"$@\"\n", harness.Binary(t)), 0o700); err != nil {
		t.Fatal(err)
	}
	return harness.Program(script)
}

// askFrom returns the status of one request on a new connection, or 0.
func askFrom(source, addr string, secure bool, preamble, path string) int {
	c, err := dialFrom(source, addr)
	if err != nil {
		return 0
	}
	defer c.Close()
	if sending(preamble)(c); secure {
		c = tls.Client(c, &tls.Config{InsecureSkipVerify: true})
	}
	return askOn(c, path)
}

func askOn(c net.Conn, path string) int {
	sending("GET " + path + " HTTP/1.1\r\nHost: localhost\r\n\r\n")(c)
	res, err := http.ReadResponse(bufio.NewReader(c), nil)
	if err != nil {
		return 0
	}
	return res.StatusCode
}

// expectVisitorServed visits during the flood and after it, from the flood's own /16.
// Every visit must be answered, and exactly the allowed number admitted.
func (s floodSite) expectVisitorServed(preamble string, flood func()) {
	s.t.Helper()
	var flooded atomic.Bool
	go func() { flood(); flooded.Store(true) }()
	statuses, visits := map[int]int{}, 0
	var slowest time.Duration
	for after := 0; after < s.allowed+5; visits++ {
		if flooded.Load() {
			after++
		} else {
			time.Sleep(10 * time.Millisecond)
		}
		start := time.Now()
		statuses[askFrom("127.1.200.1", s.Addr, s.secure, preamble, "/visit")]++
		slowest = max(slowest, time.Since(start))
		if visits%10 == 0 {
			requireStatus(s.t, "/healthz", s.Get(s.AdminURL+"/healthz"), 200)
		}
	}
	if statuses[200] != s.allowed || statuses[429] != visits-s.allowed {
		s.t.Errorf("the visitor got %v with a limit of %d", statuses, s.allowed)
	}
	if strings.Contains(s.Logs(), "too many open files") {
		s.t.Error("the process ran out of descriptors")
	}
	s.WaitLog("closed connections to stay within the budget")
	s.t.Logf("%d visits, the slowest in %v; at most %d MB", visits, slowest.Round(time.Millisecond), s.peakMB())
}

func (s floodSite) peakMB() int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.PID()))
	found := regexp.MustCompile(`Vm(?:HWM|RSS):\s*(\d+) kB`).FindSubmatch(status)
	kB, _ := strconv.Atoi(string(found[1]))
	return kB * 1024 / 1e6
}

func (s floodSite) metric(name string) int {
	s.t.Helper()
	found := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(name) + ` (.*)`).FindStringSubmatch(s.Get(s.AdminURL + "/metrics").Body)
	if found == nil {
		s.t.Fatalf("there is no metric %s", name)
	}
	value, _ := strconv.ParseFloat(found[1], 64)
	return int(value)
}

func holdingNamed(name string) holding {
	return holdings[slices.IndexFunc(holdings, func(h holding) bool { return h.name == name })]
}

// eachSource runs only one of the two at small size, by turns.
func eachSource(t *testing.T, turn int, h holding, test func(t *testing.T, source func(int) string)) {
	if *fullFloods || turn%2 == 0 {
		t.Run(h.name+" from one address", func(t *testing.T) { test(t, oneAddress) })
	}
	if *fullFloods || turn%2 == 1 {
		t.Run(h.name+" from a thousand", func(t *testing.T) { test(t, thousandAddresses) })
	}
}

func (s floodSite) liveMemory() int {
	for range 2 { // a sync.Pool is emptied by the second collection
		s.Get(s.AdminURL + "/debug/pprof/heap?gc=1")
	}
	return s.metric("go_memstats_heap_alloc_bytes") + s.metric("go_memstats_stack_inuse_bytes")
}
