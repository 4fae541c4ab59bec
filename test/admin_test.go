//go:build unix

package test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"syscall"
	"testing"

	"sluice/internal/admin"
	"sluice/test/harness"
	"sluice/test/redistest"
)

// adminSite has one of each kind of client. Its rates are too slow to refill during a test.
const adminSite = `
clients: {trusted_proxies: [127.0.0.1]}
api_keys: {file: keys.yaml}
limits:
  - {name: per-ip, rate: 1/day, burst: 2}
  - {name: login, algorithm: sliding_window, rate: 1/day, ban: 48h}
  - {name: tenant, per: "header:X-Tenant", rate: 1/day, burst: 1}
  - {name: trial, rate: 1/day, burst: 1, shadow: true}
  - {name: key-rate, per: api_key, rate: 1/day, burst: 3}
  - {name: yearly, per: api_key, algorithm: quota, rate: 10/year}
plans:
  - {name: pro, limits: [key-rate, {name: yearly, rate: 500/year}]}
routes:
  - {name: site, path: /, backend: demo, limits: [per-ip, trial]}
  - {name: login, path: /login, backend: demo, limits: [login]}
  - {name: app, path: /app, backend: demo, limits: [tenant]}
  - {name: api, path: /api, backend: demo, api_key: required}
`

const (
	adminOpen      = "admin: {listen: \"127.0.0.1:0\"}\n"
	adminToken     = "the-admin-token-of-the-tests"
	adminWithToken = "admin: {listen: \"127.0.0.1:0\", token: " + adminToken + "}\n"
	adminAcmeKey   = "X-API-Key: acme-secret-key-0123456789"
)

func startAdminSite(t *testing.T, settings string) *harness.Sluice {
	t.Helper()
	return harness.Start(t, adminSite+settings, harness.File("keys.yaml", "keys: [{id: acme, plan: pro, key: acme-secret-key-0123456789}]\n"))
}

// adminSend sends one request for each status that it expects.
func adminSend(t *testing.T, s *harness.Sluice, path, header string, statuses ...int) {
	t.Helper()
	requireStatuses(t, s, path, statuses, header)
}

func adminCall[T any](t *testing.T, s *harness.Sluice, method, path string) (answer T) {
	t.Helper()
	r := s.Do(method, s.AdminURL+path, "")
	if err := json.Unmarshal([]byte(r.Body), &answer); err != nil || r.Status != http.StatusOK {
		t.Fatalf("%s %s: status %d, %v: %s", method, path, r.Status, err, r.Body)
	}
	return answer
}

// adminLevels sums up the buckets that are in use.
func adminLevels(buckets []admin.Bucket) string {
	var levels []string
	for _, b := range buckets {
		if b.Used() {
			levels = append(levels, fmt.Sprintf("%s %d/%d%s", b.Limit, b.Remaining, b.Capacity, map[bool]string{true: " banned"}[b.Banned]))
		}
	}
	return strings.Join(levels, ", ")
}

func TestAdminAPIShowsAndResetsClients(t *testing.T) {
	t.Parallel()
	harness.EachStore(t, func(t *testing.T, store string) {
		s := startAdminSite(t, adminOpen+store+"log: {format: json}\n")
		expect := func(what string, buckets []admin.Bucket, want string) {
			t.Helper()
			if got := adminLevels(buckets); got != want {
				t.Errorf("%s: %q, want %q", what, got, want)
			}
		}
		usage := func(client string) []admin.Bucket {
			return adminCall[admin.Usage](t, s, "GET", "/api/clients/"+client).Buckets
		}
		reset := func(client string) admin.Reset { return adminCall[admin.Reset](t, s, "DELETE", "/api/clients/"+client) }

		const visitor, neighbour = "X-Forwarded-For: 203.0.113.7", "X-Forwarded-For: 203.0.113.8"
		adminSend(t, s, "/", visitor, 200)
		adminSend(t, s, "/login", visitor, 200, 429)
		adminSend(t, s, "/", neighbour, 200, 200, 429)
		const spent = "per-ip 1/2, trial 0/1, login 0/1 banned"
		expect("an address", usage("203.0.113.7"), spent)
		if n := len(usage("203.0.113.7?limit=tenant")); n != 1 {
			t.Errorf("an untouched limit is listed %d times", n)
		}
		expect("its old values", reset("203.0.113.7").Cleared, spent)
		expect("after its reset", usage("203.0.113.7"), "")
		adminSend(t, s, "/login", visitor, 200)
		adminSend(t, s, "/", neighbour, 429)
		s.WaitLog(`"client":"203.0.113.7","limit":"login","route":"","capacity":1,"remaining":0,"banned":true`)

		adminSend(t, s, "/login", "X-Forwarded-For: 2001:db8::1", 200)
		expect("another address of the IPv6 network", usage("2001:db8::2"), "login 0/1")
		expect("the network as shown", usage("2001:db8::/64"), "login 0/1")

		adminSend(t, s, "/api", adminAcmeKey, 200, 200, 200, 429)
		r := reset("acme")
		expect("a key's cleared buckets", r.Cleared, "key-rate 0/3")
		expect("its kept quota", r.Kept, "yearly 497/500")
		adminSend(t, s, "/api", adminAcmeKey, 200)
		expect("the quota by name", reset("acme?limit=yearly").Cleared, "yearly 496/500")
		expect("after that", usage("acme"), "key-rate 2/3")

		const tenant = "a secret/with ?odd=#chars%"
		adminSend(t, s, "/app", "X-Tenant: "+tenant, 200, 429)
		buckets := usage(url.PathEscape(tenant) + "?limit=tenant")
		expect("a header's value", buckets, "tenant 0/1")
		expect("the value as shown", usage(url.PathEscape(buckets[0].Client)), "tenant 0/1")
		reset(url.PathEscape(tenant))
		adminSend(t, s, "/app", "X-Tenant: "+tenant, 200)
		s.WaitLog(`"limit":"tenant"`)
		if seen := s.Logs() + s.Get(s.AdminURL+"/api/status").Body + s.Get(s.AdminURL+"/metrics").Body; strings.Contains(seen, "secret") {
			t.Errorf("a secret shows in:\n%s", seen)
		}

		for path, want := range map[string]int{"": 400, "%20": 400, "acme?limits=yearly": 400, "acme?limit=%zz": 400, "acme?limit=": 404, "acme?limit=nope": 404} {
			if got := s.Do("DELETE", s.AdminURL+"/api/clients/"+path, ""); got.Status != want || got.Header.Get("Content-Type") != "application/problem+json" {
				t.Errorf("DELETE %q: %+v, want status %d", path, got, want)
			}
		}
		expect("after bad requests", usage("acme"), "key-rate 2/3")
	})
}

func TestAdminResetReachesEveryInstance(t *testing.T) {
	t.Parallel()
	settings := adminOpen + harness.RedisYAML("single", redistest.Start(t).URL())
	a, b := startAdminSite(t, settings), startAdminSite(t, settings)
	const visitor = "X-Forwarded-For: 203.0.113.7"
	adminSend(t, b, "/login", visitor, 200, 429, 429)
	adminCall[admin.Reset](t, a, "DELETE", "/api/clients/203.0.113.7")
	harness.Eventually(t, "the other instance to lift a two-day ban", func() bool { return b.Get("/login", visitor).Status == 200 })
}

func TestAdminGuards(t *testing.T) {
	t.Parallel()
	s := startAdminSite(t, adminOpen)
	const visitor, bearer = "X-Forwarded-For: 203.0.113.7", "Authorization: Bearer " + adminToken
	adminSend(t, s, "/login", visitor, 200)
	expect := func(want int, headers ...string) {
		t.Helper()
		for _, request := range []string{"GET /", "GET /api/status", "GET /api/clients/203.0.113.7", "DELETE /api/clients/203.0.113.7", "GET /debug/pprof/heap"} {
			method, path, _ := strings.Cut(request, " ")
			r := s.Do(method, s.AdminURL+path, "", headers...)
			if r.Status != want || r.Header.Get("Access-Control-Allow-Origin") != "" || (want == 401) != (r.Header.Get("WWW-Authenticate") != "") {
				t.Errorf("%s with %q: status %d with %v, want %d", request, headers, r.Status, r.Header, want)
			}
		}
		for _, path := range []string{"/healthz", "/readyz", "/metrics"} {
			if got := s.Get(s.AdminURL+path, headers...).Status; got != 200 {
				t.Errorf("GET %s with %q: status %d", path, headers, got)
			}
		}
	}
	expect(403, "Host: other.example")
	expect(403, "Origin: http://other.example")
	s.Reload(adminSite + adminWithToken)
	expect(401)
	expect(401, bearer+"x")
	expect(403, bearer, "Origin: http://other.example")
	if got := s.Get(s.AdminURL + "/debug/pprof/profile?seconds=1").Status; got != 401 {
		t.Errorf("a CPU profile without the token: status %d", got)
	}
	adminSend(t, s, "/login", visitor, 429) // none of those reset it

	expect(200, bearer, "Host: sluice.internal:9090")
	if r := s.Get(s.AdminURL+"/debug/pprof/profile?seconds=1", bearer); r.Status != 200 || !strings.HasPrefix(r.Body, "\x1f\x8b") {
		t.Errorf("a CPU profile: status %d, %.40q", r.Status, r.Body)
	}
	s.Reload(adminSite + adminOpen)
	expect(200)
	if strings.Contains(s.Logs(), adminToken) {
		t.Error("the token is in the log")
	}
}

func TestAdminReadinessFailsOnlyWhileDraining(t *testing.T) {
	t.Parallel()
	arrived, finish := make(chan struct{}), make(chan struct{})
	slow := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		close(arrived)
		select {
		case <-finish:
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(slow.Close)
	redis := redistest.Start(t)
	s := harness.Start(t, adminOpen+harness.RedisYAML("single", redis.URL())+
		"limits: [{name: per-ip, rate: 1/day}]\nroutes: [{backend: \""+slow.URL+"\", limits: [per-ip]}]\n")
	redis.Kill()
	status := make(chan int, 1)
	go func() { status <- s.Get("/").Status }()
	<-arrived
	adminAwaitMetrics(t, s, `sluice_store_up{store="single"} 0`, "sluice_store_failures_total 1", "sluice_store_fallbacks_total 1")
	if got := s.Get(s.AdminURL + "/readyz").Status; got != 200 {
		t.Errorf("/readyz with Redis down: status %d", got)
	}
	if usage := adminCall[admin.Usage](t, s, "GET", "/api/clients/127.0.0.1"); !usage.Local || adminLevels(usage.Buckets) != "per-ip 0/1" {
		t.Errorf("a look-up with Redis down: %+v", usage)
	}
	if r := s.Do("DELETE", s.AdminURL+"/api/clients/127.0.0.1", ""); r.Status != 503 || !strings.Contains(r.Body, "repeat the reset") {
		t.Errorf("a reset with Redis down: %+v", r)
	}
	s.WaitLog("bucket reset") // of what it did clear

	s.Signal(syscall.SIGTERM)
	adminAwaitMetrics(t, s, "sluice_draining 1")
	if ready, alive := s.Get(s.AdminURL+"/readyz").Status, s.Get(s.AdminURL+"/healthz").Status; ready != 503 || alive != 200 {
		t.Errorf("while draining /readyz is %d and /healthz %d", ready, alive)
	}
	close(finish)
	if got, code := <-status, s.Wait(); got != 200 || code != 0 {
		t.Errorf("the last request got %d, and the exit code is %d", got, code)
	}
}
