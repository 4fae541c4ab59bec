//go:build unix

package test

// The TestRelease tests run the released binary beside today's. A failure means
// that an upgrade would lose something of its users': fix the code, not the test.

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"sluice/test/harness"
)

// A releaseClient is one way in which a request names its bucket.
type releaseClient struct{ name, per, query, header string }

var releaseClients = []releaseClient{
	{"ip", "ip", "", ""},
	{"IPv6", "ip", "", "X-Forwarded-For: 2001:db8:1:2::7"},
	{"IPv4 mapped to IPv6", "ip", "", "X-Forwarded-For: ::ffff:198.51.100.9"},
	{"api_key", "api_key", "", "X-API-Key: plain-secret"},
	{"api_key with an odd id", "api_key", "", "X-API-Key: odd-secret"},
	{"api_key missing", "api_key", "", ""},
	{"header", `"header:X-Tenant"`, "", "X-Tenant: Blue, Inc."},
	{"header missing", `"header:X-Tenant"`, "", ""},
	{"query", `"query:user"`, "user=Zo%C3%AB+B", ""},
	{"cookie", `"cookie:session"`, "", "Cookie: theme=dark; session=AbC123"},
	{"route", "route", "", ""},
	{"global", "global", "", ""},
	{"ip and route", "[ip, route]", "", ""},
	{"several", `["query:user", api_key, route, ip, "cookie:session"]`, "user=a", "X-API-Key: plain-secret"},
}

// releaseSizes gives each algorithm five units that do not refill during a test.
var releaseSizes = map[string]string{
	"token_bucket":   "rate: 1/day, burst: 5",
	"leaky_bucket":   "rate: 1/day, burst: 5",
	"sliding_window": "rate: 5/day",
	"quota":          "rate: 5/year, timezone: Asia/Tokyo",
	"concurrency":    "max: 5",
}

// A releaseBucket is a limit, a route that has only that limit, and one client of it.
type releaseBucket struct {
	limit, algorithm, settings string
	client                     releaseClient
}

func (b releaseBucket) String() string {
	return fmt.Sprintf("%s per %s (limit %s)", b.algorithm, b.client.name, b.limit)
}

// releaseBuckets pairs each client with each algorithm. A short name is stored
// as it is and a long one is hashed, so prefix decides which is tested.
func releaseBuckets(prefix, settings string, algorithms ...string) (buckets []releaseBucket) {
	for _, algorithm := range algorithms {
		for _, client := range releaseClients {
			if strings.Contains(settings, "ban:") && (client.per == "global" || client.per == "route") {
				continue // a bucket that everyone shares takes no ban
			}
			buckets = append(buckets, releaseBucket{fmt.Sprint(prefix, len(buckets)), algorithm, settings, client})
		}
	}
	return buckets
}

// releaseSite serves the buckets, at the given cost for each request.
func releaseSite(t *testing.T, store string, buckets []releaseBucket, cost int, opts ...harness.Option) *harness.Sluice {
	t.Helper()
	backend, limits, routes := releaseBackend(t), "limits:\n", "routes:\n"
	for _, b := range buckets {
		limits += fmt.Sprintf("  - {name: %s, algorithm: %s, per: %s, %s, %s}\n", b.limit, b.algorithm, b.client.per, releaseSizes[b.algorithm], b.settings)
		routes += fmt.Sprintf("  - {path: /%s, backend: %q, api_key: optional, cost: %d, limits: [%[1]s]}\n", b.limit, backend, cost)
	}
	keys := harness.File("keys.yaml", `keys: [{id: acme, key: plain-secret}, {id: "Zoë & Co: #1", key: odd-secret}]`)
	return harness.Start(t, store+"clients: {trusted_proxies: [127.0.0.1]}\napi_keys: {file: keys.yaml}\n"+limits+routes, append(opts, keys)...)
}

// releaseBackend answers with the status in ?status=, and names the key's id and
// plan. With ?hold its answer does not end until the client leaves.
func releaseBackend(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if status, err := strconv.Atoi(r.FormValue("status")); err == nil {
			w.WriteHeader(status)
		}
		fmt.Fprint(w, r.Header.Get("X-Sluice-Key-Id"), " on ", r.Header.Get("X-Sluice-Plan"))
		if r.Form.Has("hold") {
			w.(http.Flusher).Flush()
			select {
			case <-r.Context().Done():
			case <-t.Context().Done():
			}
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// request returns the target and headers of the bucket's request, with more in its query.
func (b releaseBucket) request(query string) (target string, headers []string) {
	if !strings.HasPrefix(b.client.header, "X-Forwarded-For") {
		headers = append(headers, "X-Forwarded-For: 203.0.113.7")
	}
	if b.client.header != "" {
		headers = append(headers, b.client.header)
	}
	return "/" + b.limit + "?" + b.client.query + "&" + query, headers
}

func (b releaseBucket) get(s *harness.Sluice, query string) harness.Response {
	target, headers := b.request(query)
	return s.Get(target, headers...)
}

// expect sends the bucket's request, and checks the status and the units left.
func (b releaseBucket) expect(t *testing.T, step string, s *harness.Sluice, status, left int) {
	t.Helper()
	r := b.get(s, "")
	if got := r.Header.Get("X-RateLimit-Remaining"); r.Status != status || got != strconv.Itoa(left) {
		t.Errorf("%s: %s: status %d with %q left, want %d with %d left", b, step, r.Status, got, status, left)
	}
}

func releasedProgram(t *testing.T) harness.Option {
	t.Helper()
	return harness.Program(harness.Released(t).Binary)
}

func stopRelease(t *testing.T, s *harness.Sluice) {
	t.Helper()
	s.Signal(syscall.SIGTERM)
	if code := s.Wait(); code != 0 {
		t.Fatalf("the released version exited with code %d", code)
	}
}

func TestReleaseStateFileOpensWhole(t *testing.T) {
	t.Parallel()
	buckets := append(releaseBuckets("q", "", "quota"), releaseBuckets("a-long-name-", "", "quota")...)
	old := releaseSite(t, "", buckets, 1, releasedProgram(t))
	// The limits per address get further clients, so that the file spans several pages.
	for _, b := range buckets {
		for i := range 12 {
			if b.client.per == "ip" {
				b.client.header = fmt.Sprint("X-Forwarded-For: 192.0.2.", i)
				buckets = append(buckets, b)
			}
		}
	}
	spent := func(i int) int { return i%4 + 1 }
	for i, b := range buckets {
		for n := range spent(i) {
			b.expect(t, "the release counts", old, 200, 4-n)
		}
	}
	stopRelease(t, old)

	today := harness.Start(t, "", harness.Dir(old.Dir))
	for i, b := range buckets {
		b.expect(t, fmt.Sprintf("today's version goes on from the %d in the release's state file", spent(i)), today, 200, 4-spent(i))
	}
}
