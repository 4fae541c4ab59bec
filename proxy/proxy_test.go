package proxy

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"go.uber.org/zap"

	"sluice/limit"
	"sluice/proxy/backend"
	"sluice/proxy/policy"
)

// ruleOf makes a rule of the spec at the rate, counted by the sources.
func ruleOf(t testing.TB, spec limit.Spec, rate string, per ...string) *policy.Rule {
	t.Helper()
	var rule policy.RuleSpec
	for _, text := range per {
		source, _ := policy.ParseSource(text)
		rule.Per = append(rule.Per, source)
	}
	spec.Rate, _ = limit.ParseRate(rate) // New reports a rate that is missing
	l, err := limit.New(spec)
	if err != nil {
		t.Fatal(err)
	}
	return policy.NewRule(l, rule)
}

func tableOf(t testing.TB, routes ...policy.Route) *policy.Table {
	t.Helper()
	table, err := policy.NewTable(policy.Config{Routes: routes})
	if err != nil {
		t.Fatal(err)
	}
	return table
}

// proxyOf serves the rules in front of the demo backend, on a clock that stands still.
func proxyOf(t testing.TB, rules ...*policy.Rule) *Proxy {
	t.Helper()
	limiter, err := limit.Open(limit.Options{Clock: func() time.Time { return time.Date(2030, 1, 15, 12, 0, 0, 0, time.UTC) }})
	if err != nil {
		t.Fatal(err)
	}
	p := New(limiter, zap.NewNop(), nil)
	t.Cleanup(func() {
		p.Close()
		_ = limiter.Close()
	})
	demo := backend.Defaults("demo")
	demo.Demo = true
	c := Config{RateLimitHeaders: true, Backends: []backend.Config{demo}, Table: tableOf(t, policy.Route{Backend: "demo", Rules: rules})}
	if err := p.Apply(c); err != nil {
		t.Fatal(err)
	}
	return p
}

func get(ctx context.Context, p *Proxy) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	p.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil))
	return w
}

func expectResponse(t *testing.T, w *httptest.ResponseRecorder, status int, headers map[string]string) {
	t.Helper()
	if w.Code != status {
		t.Errorf("got status %d, want %d", w.Code, status)
	}
	for name, want := range headers {
		if got := w.Header().Get(name); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestLimitHeadersAndRefusal(t *testing.T) {
	p := proxyOf(t,
		ruleOf(t, limit.Spec{Name: "trial", Shadow: true}, "1/day"),
		ruleOf(t, limit.Spec{Name: "wide", Burst: 20}, "0.5/s"),
		ruleOf(t, limit.Spec{Name: "fast", Burst: 1}, "9.5/s"),
		ruleOf(t, limit.Spec{Name: `sl"ow`}, "1/hour"),
		ruleOf(t, limit.Spec{Name: "slots", Algorithm: limit.Concurrency, Max: 5}, ""),
	)
	expectResponse(t, get(t.Context(), p), 200, map[string]string{
		"RateLimit-Policy":  `"wide";q=1;w=2, "fast";q=19;w=2, "sl%22ow";q=1;w=3600, "slots";q=5;qu="concurrent-requests"`,
		"X-RateLimit-Limit": "1", "X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "3600", "Retry-After": "",
	})
	refusal := get(t.Context(), p)
	expectResponse(t, refusal, 429, map[string]string{
		"RateLimit":   `"wide";a=19;w=2, "fast";a=0;w=1, "sl%22ow";a=0;w=3600, "slots";a=5;w=0`,
		"Retry-After": "3600", "X-RateLimit-Reset": "3600", "Cache-Control": "no-store", "Content-Type": "application/problem+json",
	})
	if want := `{"type":"https://iana.org/assignments/http-problem-types#quota-exceeded","title":"Too Many Requests","status":429,` +
		`"detail":"Try again in 60 minutes.","violated-policies":["fast","sl%22ow"]}` + "\n"; refusal.Body.String() != want {
		t.Errorf("got %s, want %s", refusal.Body, want)
	}
}

func TestWaitOf106MillisecondsIsOneSecond(t *testing.T) {
	p := proxyOf(t, ruleOf(t, limit.Spec{Name: "fast", Burst: 1}, "9.4/s"))
	get(t.Context(), p)
	expectResponse(t, get(t.Context(), p), 429, map[string]string{"Retry-After": "1"})
}

func TestWaitersThatNeverReachTheBackendKeepTheirQuota(t *testing.T) {
	p := proxyOf(t,
		ruleOf(t, limit.Spec{Name: "pace", Algorithm: limit.LeakyBucket, Burst: 10}, "1/hour"),
		ruleOf(t, limit.Spec{Name: "month", Algorithm: limit.Quota}, "10/month"),
	)
	expectResponse(t, get(t.Context(), p), 200, nil)

	gone, leave := context.WithCancel(t.Context())
	leave()
	expectResponse(t, get(gone, p), backend.StatusClientLeft, nil)

	buckets := p.Table().Buckets("192.0.2.1")
	if err := buckets.Read(p.limiter.Peek); err != nil || buckets[0].State.Remaining != 8 || buckets[1].State.Remaining != 9 {
		t.Errorf("got %+v, %v", buckets, err)
	}

	// One waiter too many is told to come back after its own delay, and is no failure of the backend.
	tooMany := &backend.Failure{Status: 503, Cause: backend.ErrTooManyDelayed, RetryAfter: 2 * time.Hour}
	if own := replyTo(tooMany, nil); own.Status != 503 || own.RetryAfter != 2*time.Hour || endingOf(tooMany) != (policy.Ending{Undelivered: true}) {
		t.Errorf("got %+v and %+v", own, endingOf(tooMany))
	}
}

func TestFailedApplyChangesNothing(t *testing.T) {
	p := proxyOf(t)
	before := p.Table()
	if err := p.Apply(Config{Table: tableOf(t, policy.Route{Backend: "missing"})}); err == nil || p.Table() != before {
		t.Fatalf("got %v", err)
	}
	expectResponse(t, get(t.Context(), p), 200, map[string]string{"RateLimit": ""})
}
