//go:build unix

package test

import (
	"net/url"
	"strings"
	"syscall"
	"testing"

	"sluice/internal/admin"
	"sluice/test/harness"
	"sluice/test/redistest"
)

const lookupSite = adminOpen + `
clients: {trusted_proxies: [127.0.0.1], block: [203.0.113.0/24], exempt: [192.0.2.200]}
api_keys: {usage_path: /usage}
limits:
  - {name: login, rate: 1/day, ban: 48h}
  - {name: scans, rate: 1/day, burst: 2, count_on: [200], ban: 48h}
  - {name: net, per: network, rate: 1/day}
  - {name: pair, per: ["header:A", "header:B"], rate: 1/day}
  - {name: all, per: global, rate: 1/day}
  - {name: keyed, per: api_key, rate: 1/day}
routes:
  - {path: /login, backend: demo, limits: [login]}
  - {path: /scan, backend: demo, limits: [scans]}
  - {path: /net, backend: demo, limits: [net]}
  - {path: /pair, backend: demo, limits: [pair]}
  - {path: /all, backend: demo, limits: [all]}
  - {path: /api, backend: demo, api_key: optional, limits: [keyed]}
`

var lookupKeys = harness.File("keys.yaml", "keys: [{id: acme, key: acme-key}, {id: 127.0.0.1, key: odd-key}]")

// expectNote checks that a command succeeded, and said the text on standard error.
func expectNote(t *testing.T, r harness.Result, text string) {
	t.Helper()
	if r.Code != 0 || !strings.Contains(r.Stderr, text) {
		t.Errorf("got %+v, want a note with %q", r, text)
	}
}

func TestLookUpsSayWhatTheTextWasTakenFor(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, lookupSite, lookupKeys)
	requireStatuses(t, s, "/pair", []int{200, 429}, "A: a", "B: b")
	adminSend(t, s, "/net", "X-Forwarded-For: 192.0.2.1", 200, 429)
	adminSend(t, s, "/login", "X-Forwarded-For: 192.0.2.1", 200, 429)
	adminCall[admin.NetworkStatus](t, s, "PUT", "/api/blocks/198.51.100.0/24")
	for _, c := range []struct {
		text         string
		kind         admin.Kind
		levels, says string
		reset        int
	}{
		{"acme", admin.KindKey, "", "key's id", 200},
		{"revoked", admin.KindValue, "", "No key has this id", 404},
		{"192.0.2.999", admin.KindMistyped, "", "not a valid one", 404},
		{"203.0.113.7", admin.KindAddress, "", "clients.block", 200},
		{"198.51.100.7", admin.KindAddress, "", "sluice unblock 198.51.100.0/24", 200},
		{"a, b", admin.KindSeveral, "pair 0/1", "several sources", 200},
		{"192.0.0.0/16", admin.KindNetwork, "", "bans of their own: 192.0.2.1.", 404},
		{"192.0.2.0/24", admin.KindNetwork, "net 0/1", "bans of their own: 192.0.2.1.", 200},
		{"192.0.2.200", admin.KindAddress, "", "exempt", 200},
	} {
		path := "/api/clients/" + url.PathEscape(c.text)
		u := adminCall[admin.Usage](t, s, "GET", path)
		if u.Kind != c.kind || adminLevels(u.Buckets) != c.levels || !strings.Contains(strings.Join(u.Notes, " "), c.says) {
			t.Errorf("%s: %+v with %q, want %+v", c.text, u.Subject, adminLevels(u.Buckets), c)
		}
		if got := s.Do("DELETE", s.AdminURL+path, ""); got.Status != c.reset || !strings.Contains(got.Body, c.says) {
			t.Errorf("reset %s: %d %s", c.text, got.Status, got.Body)
		}
	}
	adminSend(t, s, "/net", "X-Forwarded-For: 192.0.2.1", 200)
	expectSeries(t, s, "/all", 200)
	expectNote(t, adminCommand(t, s, "usage", "acme"), "The limit all, which everyone shares, refuses now")
	expectCommand(t, adminCommand(t, s, "reset", "192.0.2.999"), 1, "not a valid one")
}

func TestAnIDThatLooksLikeAnAddressHasItsOwnBuckets(t *testing.T) {
	t.Parallel()
	harness.EachStore(t, func(t *testing.T, store string) {
		s := harness.Start(t, lookupSite+store, lookupKeys)
		expectSeries(t, s, "/api", 200, 429)
		adminSend(t, s, "/api", "X-API-Key: odd-key", 200, 429)
		if got := adminLevels(adminCall[admin.Usage](t, s, "GET", "/api/clients/127.0.0.1").Buckets); got != "keyed 0/1, keyed 0/1" {
			t.Errorf("the look-up shows %q, want the buckets of both", got)
		}
	})
}

func TestUsageIsNotGuessedWhileRedisIsDown(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	s := harness.Start(t, lookupSite+harness.RedisYAML("single", server.URL()), lookupKeys)
	adminSend(t, s, "/usage", "X-API-Key: acme-key", 200)
	server.Kill()
	adminSend(t, s, "/usage", "X-API-Key: acme-key", 503, 503)
	expectNote(t, adminCommand(t, s, "usage", "acme"), "Redis is down")
}

func TestEachBanIsLoggedOnceAndListed(t *testing.T) {
	t.Parallel()
	harness.EachStore(t, func(t *testing.T, store string) {
		s := harness.Start(t, lookupSite+store, lookupKeys)
		adminSend(t, s, "/login", "X-Forwarded-For: 192.0.2.1", 200, 429, 429, 429)
		adminSend(t, s, "/scan", "X-Forwarded-For: 192.0.2.2", 200, 200) // no request meets this ban
		s.WaitLog(`"msg":"client banned","client":"192.0.2.2","limit":"scans"`)
		adminCall[admin.Reset](t, s, "DELETE", "/api/clients/192.0.2.2")
		if bans := adminCall[admin.Status](t, s, "GET", "/api/status").Bans; bans.Count != 1 || bans.Latest[0].Client != "192.0.2.1" {
			t.Errorf("the status lists %+v", bans)
		}
		s.Signal(syscall.SIGTERM)
		if s.Wait(); strings.Count(s.Logs(), `"msg":"client banned","client":"192.0.2.1","limit":"login"`) != 1 {
			t.Error("the ban was not logged once")
		}
	})
}
