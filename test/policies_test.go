package test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"sluice/test/harness"
	"sluice/test/redistest"
)

const loginLimit = `
limits: [{name: login, algorithm: sliding_window, rate: 3/hour, refund_on: [302], ban: 48h}]
routes: [{backend: MIRROR, limits: [login]}]
`

func expectBanOfTwoDays(t *testing.T, r harness.Response) {
	t.Helper()
	if wait, _ := strconv.Atoi(r.Header.Get("Retry-After")); wait <= 47*3600 || wait > 48*3600 {
		t.Errorf("Retry-After is %d, want the rest of 48 hours", wait)
	}
}

func TestOnlyFailedLoginsCountTowardsABan(t *testing.T) {
	t.Parallel()
	harness.EachStore(t, func(t *testing.T, store string) {
		s := harness.Start(t, store+startMirror(t).config(loginLimit))
		requireStatuses(t, s, "/?status=403", []int{403, 403})
		requireStatuses(t, s, "/?status=302", []int{302, 302, 302, 302})
		requireStatuses(t, s, "/?status=403", []int{403})
		expectBanOfTwoDays(t, requireStatuses(t, s, "/?status=302", []int{429, 429}))
	})
}

func TestParallelSuccessfulLoginsEarnNoBan(t *testing.T) {
	t.Parallel()
	harness.EachStore(t, func(t *testing.T, store string) {
		backend, open := startGated(t, http.StatusFound)
		s := harness.Start(t, store+backend.config(loginLimit))
		var ended atomic.Int64
		got := tallyStatuses(20, func(int) harness.Response {
			r := s.Get("/")
			if ended.Add(1) == 17 {
				open()
			}
			return r
		})
		if got[302] != 3 || got[429] != 17 {
			t.Errorf("got %v, want 3 admitted and 17 refused", got)
		}
		expectLeft(t, requireStatuses(t, s, "/", []int{302}), "login", 2)
	})
}

func TestBansShadowsAndRefunds(t *testing.T) {
	t.Parallel()
	harness.EachStore(t, func(t *testing.T, store string) {
		s := harness.Start(t, store+startMirror(t).config(fmt.Sprintf(`
log: {format: json}
limits:
  - {name: strict, rate: 1/hour, ban: 48h}
  - {name: trial, algorithm: leaky_bucket, rate: 1/day, burst: 2, ban: 1h, shadow: true}
  - {name: rate, rate: 1/day, burst: 10}
  - {name: year, algorithm: quota, rate: 10/year}
  - {name: fair, algorithm: quota, rate: 10/year, refund_on: [5xx]}
routes:
  - {path: /strict, backend: MIRROR, limits: [strict]}
  - {path: /trial, backend: MIRROR, limits: [trial]}
  - {path: /up, backend: MIRROR, limits: [rate, year, fair]}
  - {path: /down, backend: "http://127.0.0.1:%d", limits: [rate, year, fair]}
`, redistest.Port(t))))
		expectBanOfTwoDays(t, requireStatuses(t, s, "/strict", []int{200, 429}))

		shadowed := requireStatuses(t, s, "/trial", []int{200, 200, 200, 200})
		expectFields(t, shadowed.Header, map[string]string{"RateLimit": "", "Retry-After": "", "X-RateLimit-Limit": "the backend's"})
		s.WaitLog(`"status":200,"outcome":"forwarded","shadow":["trial"]`)

		requireStatuses(t, s, "/down", []int{502, 502})
		s.WaitLog("connection refused")
		requireStatuses(t, s, "/up?status=500", []int{500})
		last := requireStatuses(t, s, "/up", []int{200})
		expectLeft(t, last, "rate", 6)
		expectLeft(t, last, "year", 8)
		expectLeft(t, last, "fair", 9)
	})
}

func TestFullQueueGivesTheQuotaBack(t *testing.T) {
	t.Parallel()
	harness.EachStore(t, func(t *testing.T, store string) {
		backend, open := startGated(t, 200)
		s := harness.Start(t, store+backend.config(`
backends: [{name: slow, urls: [MIRROR], max_in_flight: 1, queue_size: 1, queue_timeout: 1h}]
limits: [{name: year, algorithm: quota, rate: 10/year}]
routes: [{backend: slow, limits: [year]}]
`))
		var ended atomic.Int64
		got := tallyStatuses(6, func(int) harness.Response {
			r := s.Get("/")
			if r.Status == http.StatusServiceUnavailable {
				expectFields(t, r.Header, map[string]string{"Retry-After": "1"})
			}
			if ended.Add(1) == 4 {
				open()
			}
			return r
		})
		if got[200] != 2 || got[503] != 4 {
			t.Errorf("got %v, want 2 answered and 4 shed", got)
		}
		expectLeft(t, s.Get("/"), "year", 7)
	})
}

func TestShadowModeRefusesNothing(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "shadow: true\n"+startMirror(t).config(meteredAPI), harness.File("keys.yaml", acmeKeys("free")))
	last := requireStatuses(t, s, "/api", []int{200, 200, 200, 200, 200}, "X-API-Key: first-s3cret")
	expectFields(t, last.Header, map[string]string{"RateLimit": "", "RateLimit-Policy": ""})
	requireStatuses(t, s, "/api", []int{401, 401, 401, 401, 401})
	if usage := s.Get("/usage", "X-API-Key: first-s3cret").Body; !strings.Contains(usage, `"limits":[]`) {
		t.Errorf("the usage shows shadow limits: %s", usage)
	}
}

func TestPagesOnOtherOriginsCanReadLimits(t *testing.T) {
	t.Parallel()
	const origin, names = "Origin: https://app.test", "RateLimit, RateLimit-Policy, X-RateLimit-Limit, X-RateLimit-Remaining, X-RateLimit-Reset"
	s := harness.Start(t, startMirror(t).config(meteredAPI+"  - {path: /api/post, methods: [POST], backend: MIRROR, limits: [guests, trial]}\n"),
		harness.File("keys.yaml", acmeKeys("free")))
	preflight := s.Do("OPTIONS", "/api/post", "", origin, "Access-Control-Request-Method: POST")
	expectFields(t, mirroredBy(t, preflight).Header, map[string]string{"X-Sluice-Plan": ""})
	expectFields(t, preflight.Header, map[string]string{"RateLimit-Policy": `"guests";q=2;w=86400`}) // that of preflights

	forwarded := s.Get("/try", origin)
	expectLeft(t, forwarded, "trial", 49)
	expectFields(t, forwarded.Header, map[string]string{"Access-Control-Expose-Headers": "X-Own, " + names, "Access-Control-Allow-Origin": ""})

	usage := s.Do("OPTIONS", "/usage", "", origin, "Access-Control-Request-Method: GET", "Access-Control-Request-Headers: x-api-key")
	requireStatus(t, "a preflight for the usage", usage, 204)
	expectFields(t, usage.Header, map[string]string{"Access-Control-Allow-Headers": "x-api-key", "Access-Control-Allow-Origin": "https://app.test"})

	for _, status := range []int{401, 401, 401, 429} {
		expectFields(t, requireStatuses(t, s, "/api", []int{status}, origin).Header, map[string]string{
			"Access-Control-Allow-Origin": "https://app.test", "Access-Control-Allow-Credentials": "true",
			"Access-Control-Expose-Headers": "Retry-After, " + names, "Vary": "Origin",
		})
	}
	expectFields(t, s.Get("/api").Header, map[string]string{"Access-Control-Allow-Origin": ""})
}
