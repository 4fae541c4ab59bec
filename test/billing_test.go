//go:build unix

package test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"sluice/internal/admin"
	"sluice/internal/thresholds"
	"sluice/test/harness"
)

// exported gives each period of an export as "customer limit used/allowed".
func (s paidSite) exported(query string) string {
	s.t.Helper()
	var rows []string
	for _, p := range decoded[admin.UsageExport](s.t, s.api("GET", "usage?"+query, "", 200)).Usage {
		allowed := "unlimited"
		if p.Allowed != nil {
			allowed = fmt.Sprint(*p.Allowed)
		}
		rows = append(rows, fmt.Sprintf("%s %s %d/%s", p.Customer, strings.TrimSpace(p.Limit+" "+p.Route), p.Used, allowed))
	}
	return strings.Join(rows, ", ")
}

func (s paidSite) expectExport(query, want string) {
	s.t.Helper()
	if got := s.exported(query); got != want {
		s.t.Errorf("usage?%s is\n%s, want\n%s", query, got, want)
	}
}

func (s paidSite) grant(id, body, key string, status int) string {
	s.t.Helper()
	path := "/api/customers/" + id + "/grants"
	r := s.Do("POST", s.AdminURL+path, body, "Authorization: Bearer s3cret", "Idempotency-Key: "+key)
	if expectDescribed(s.t, "POST", path, r); r.Status != status {
		s.t.Errorf("the grant %s: status %d, want %d: %s", body, r.Status, status, r.Body)
	}
	return r.Body
}

func TestUsageIsExported(t *testing.T) {
	t.Parallel()
	harness.EachStore(t, func(t *testing.T, store string) {
		s := startReadyPaid(t, paidConfig(store))
		s.expectExport("", "")
		s.use(s.signUp("gone"), "/", 200)
		s.api("DELETE", "customers/gone", "", 204)
		s.use(s.signUp(`=1+1,"x"`), "/reports", 200)
		s.use(s.signUp("192.0.2.7"), "/", 200)
		s.Get("/try")
		s.api("PUT", "customers/idle", `{"plan": "free", "limits": [{"name": "monthly", "rate": "unlimited/month"}]}`, 201)

		rows := strings.Split(s.exported(""), ", ")
		if slices.Sort(rows); !slices.Equal(rows, []string{"192.0.2.7 monthly 1/100", `=1+1,"x" monthly 2/100`, "gone monthly 1/100", "idle monthly 0/unlimited"}) {
			t.Errorf("the export has %q", rows)
		}
		s.expectExport("customer=gone&from=2020-01-01", "gone monthly 1/100")
		s.expectExport("customer=192.0.2.7", "192.0.2.7 monthly 1/100")
		s.expectExport("customer=nobody", "")
		s.expectExport("to=2020-01-01T00:00:00Z", "")
		expectParts(t, s.api("GET", "usage?format=csv", "", 200), "customer,limit,start,end,used,allowed,route\r\n", `"'=1+1,""x""",monthly,`, "Z,2,100,\r\n")
		expectParts(t, s.run("", "usage", "--all").Stdout, "CUSTOMER", "gone", "unlimited")
		expectParts(t, s.run("", "usage", "gone", "--csv").Stdout, "route\r\ngone,monthly,")
		for query, field := range map[string]string{"from=2026-02-30": "from:", "from=2026-02-01&to=2026-02-01": "to:", "format=xls": "format:", "form=csv": "form"} {
			expectParts(t, s.api("GET", "usage?"+query, "", 400), field)
		}
	})
}

func TestGrantsAddOnce(t *testing.T) {
	t.Parallel()
	harness.EachStore(t, func(t *testing.T, store string) {
		s := startReadyPaid(t, paidConfig(store))
		s.api("PUT", "customers/acme", `{"plan": "free", "limits": [{"name": "monthly", "rate": "2/month"}]}`, 201)
		key, five := s.addKey("acme"), `{"limit": "monthly", "units": 5}`
		s.use(key, "/reports", 200)
		s.use(key, "/", 429)
		expectParts(t, s.grant("acme", five, "order-1", 200), `"allowed":7`, `"repeated":false`)
		expectParts(t, s.grant("acme", five, "order-1", 200), `"allowed":7`, `"repeated":true`)
		s.use(key, "/", 200)

		s.grant("acme", `{"limit": "monthly", "units": 6}`, "order-1", 409)
		s.grant("nobody", five, "order-2", 404)
		expectParts(t, s.grant("acme", five, "", 400), "Idempotency-Key:")
		for body, field := range map[string]string{
			`{"limit": "monthly"}`: "units:", `{"limit": "monthly", "units": -1}`: "units:", `{"limit": "monthly", "units": 1.5}`: "units:",
			`{"units": 1}`: "limit:", `{"limit": "key-rate", "units": 1}`: "limit:", `{"limit": "monthly", "units": 1, "route": "x"}`: "route:",
			`{"limit": "monthly", "unit": 1}`: "unit", `[`: "JSON",
		} {
			expectParts(t, s.grant("acme", body, "order-2", 400), field)
		}
		expectParts(t, s.run("", "customers", "grant", "acme", "--limit", "monthly", "--units", "10").Stdout, "monthly allows 17, of which 3 are used")
		s.expectExport("", "acme monthly 3/17")
	})
}

const webhookKey = "a key of thirty-two plain bytes."

// A receiver takes webhook events, and checks their signatures.
type receiver struct {
	yaml    string // the config's webhook setting
	failing atomic.Bool
	mu      sync.Mutex
	tried   map[string][]string // the ids of all attempts, by "customer start percent"
	taken   map[string]int
}

func startReceiver(t *testing.T) *receiver {
	r := &receiver{tried: map[string][]string{}, taken: map[string]int{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		id, mac := request.Header.Get("Webhook-Id"), hmac.New(sha256.New, []byte(webhookKey))
		mac.Write([]byte(id + "." + request.Header.Get("Webhook-Timestamp") + "." + string(body)))
		if request.Header.Get("Webhook-Signature") != "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)) {
			t.Errorf("the signature of %s is wrong", body)
		}
		data := decoded[thresholds.Payload](t, string(body)).Data
		name := fmt.Sprintf("%s %d %d", data.Customer, data.Start.Unix(), data.Percent)
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.tried[name] = append(r.tried[name], id); r.failing.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		r.taken[name]++
	}))
	t.Cleanup(server.Close)
	r.yaml = fmt.Sprintf("webhook: {url: %q, secret: whsec_%s}\n", server.URL, base64.StdEncoding.EncodeToString([]byte(webhookKey)))
	return r
}

func (r *receiver) await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	harness.Eventually(t, what, func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return holds()
	})
}

// expectOneIDEach checks that each threshold has an id of its own.
func (r *receiver) expectOneIDEach(t *testing.T) {
	t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	seen := map[string]bool{}
	for name, ids := range r.tried {
		if len(slices.Compact(slices.Clone(ids))) != 1 || seen[ids[0]] {
			t.Errorf("the event %s has the ids %q", name, ids)
		}
		seen[ids[0]] = true
	}
}

func (s paidSite) restarted(config string) paidSite {
	s.t.Helper()
	if s.Signal(syscall.SIGTERM); s.Wait() != 0 {
		s.t.Errorf("the instance did not stop cleanly:\n%s", s.Logs())
	}
	next := paidSite{harness.Start(s.t, config, harness.Dir(s.Dir), harness.Env("ZONEINFO="+s.Dir)), s.t}
	harness.Eventually(s.t, "readiness", func() bool { return next.Get(next.AdminURL+"/readyz").Status == 200 })
	return next
}

func TestWarningsAreRetriedAcrossRestartsAndSentOnce(t *testing.T) {
	t.Parallel()
	harness.EachStore(t, func(t *testing.T, store string) {
		hook := startReceiver(t)
		hook.failing.Store(true)
		config := hook.yaml + strings.Replace(paidConfig(store), "100/month", "4/month, warn_at: [100%, 50%]", 1)
		s := startReadyPaid(t, config)
		key := s.signUp("acme")
		s.use(key, "/reports", 200)
		s.WaitLog("receiver fails")

		s = s.restarted(config)
		hook.failing.Store(false)
		hook.await(t, "the retry", func() bool { return len(hook.taken) == 1 })
		s = s.restarted(config)
		s.use(key, "/", 200)
		s.use(key, "/", 200)
		harness.Eventually(t, "the second event", func() bool {
			return strings.Contains(s.Get(s.AdminURL+"/metrics").Body, `sluice_webhook_attempts_total{result="delivered"} 1`)
		})
		hook.await(t, "both events, once each", func() bool { return slices.Equal(slices.Collect(maps.Values(hook.taken)), []int{1, 1}) })
		hook.expectOneIDEach(t)
	})
}
