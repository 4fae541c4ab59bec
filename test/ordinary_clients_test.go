//go:build unix

package test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"sluice/test/browser"
	"sluice/test/harness"
)

// startPrefixEcho returns the URL of a backend that tells in headers what it was sent.
func startPrefixEcho(t *testing.T) string {
	b := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Seen", fmt.Sprint(r.RequestURI, " ", r.Header["X-Forwarded-Prefix"]))
	}))
	t.Cleanup(b.Close)
	return b.URL
}

func TestDotSegmentIsForwardedUnderTheLimitsOfEveryReading(t *testing.T) {
	t.Parallel()
	url := startPrefixEcho(t)
	s := harness.Start(t, `
limits: [{name: once, rate: 1/h}]
routes: [{backend: "`+url+`"}, {path: /repo/private, backend: "`+url+`", limits: [once]}]`)
	client := dialSocket(t, s.Addr)
	for _, target := range []string{"/repo/./Packages", "/./repo/%2e/Packages", "/repo/.", "/repo/./private/a"} {
		if got := client.get(target).expectStatus(200).Get("Seen"); got != target+" []" {
			t.Errorf("%s arrived as %s", target, got)
		}
	}
	for _, target := range []string{"/repo/private", "/./repo/%2E/private", "/repo/private/./a"} {
		client.get(target).expectStatus(429)
	}
	client.get("/repo/../Packages").expectStatus(400)
	client.get("/repo/./.%2e/Packages").expectStatus(400)
}

func TestStrippedPrefixIsToldToTheBackend(t *testing.T) {
	t.Parallel()
	url := startPrefixEcho(t)
	routes := `routes: [{backend: "` + url + `"}, {path: [/blog, "/u/*"], strip_prefix: true, backend: "` + url + `"}]`
	expect := func(s *harness.Sluice, target, want string) {
		if got := dialSocket(t, s.Addr).get(target, "X-Forwarded-Prefix: /outer").expectStatus(200).Get("Seen"); got != want {
			t.Errorf("%s: got %q, want %q", target, got, want)
		}
	}
	s := harness.Start(t, routes)
	expect(s, "/blog/post?a", "/post?a [/blog]")
	expect(s, "/blog", "/ [/blog]")
	expect(s, "/u/ann/x", "/x [/u/ann]")
	expect(s, "/other", "/other []")
	expect(s, "//blog/post", "/post [/blog]") // a backend's link to //blog would lead to another site
	s.Reload(routes + "\nclients: {trusted_proxies: [127.0.0.1]}")
	expect(s, "/blog/post", "/post [/outer/blog]")
}

func TestBackendsOwnLimitHeadersAreKept(t *testing.T) {
	t.Parallel()
	b := newSocketBackend(t).serve(func(c *socket) {
		left := strings.Fields(c.head())[1][1:]
		c.sayHead(`HTTP/1.0 429 Too Many Requests | Retry-After: 7 | RateLimit: "own";r=` + left + ` | RateLimit-Policy: "own";q=5000` +
			" | X-RateLimit-Limit: 5000 | X-RateLimit-Remaining: " + left + " | X-RateLimit-Reset: 7")
	})
	s := harness.Start(t, `
limits: [{name: site, rate: 200/h}]
routes: [{backend: "`+b.URL+`", limits: [site]}]`)
	for _, x := range []struct{ left, want string }{{"0", "7 5000 0"}, {"4000", "7 200 198"}} {
		h := s.Get("/" + x.left).Header
		if got := h.Get("Retry-After") + " " + h.Get("X-RateLimit-Limit") + " " + h.Get("X-RateLimit-Remaining"); got != x.want {
			t.Errorf("got %q, want %q", got, x.want)
		}
		for _, name := range []string{"RateLimit", "RateLimit-Policy"} {
			if got := h.Get(name); !strings.HasPrefix(got, `"site";`) || !strings.Contains(got, `, "own";`) {
				t.Errorf("%s is %q", name, got)
			}
		}
	}
}

func TestOwnAnswersSuitGRPCAndBearerClients(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, `
api_keys: {file: keys.yaml, from: [bearer]}
limits: [{name: once, rate: 1/h}]
routes:
  - {path: /limited, backend: demo, limits: [once]}
  - {path: /keyed, backend: demo, api_key: required}
  - {path: /down, backend: "h2c://`+refusingAddr(t)+`"}`, harness.File("keys.yaml", "keys: []"))
	if got := s.Get("/keyed"); got.Status != 401 || got.Header.Get("WWW-Authenticate") != `Bearer realm="api"` {
		t.Errorf("got %+v", got)
	}
	s.Get("/limited")
	client := clientOver(t, &http.Transport{Protocols: cleartextHTTP2()})
	for path, want := range map[string]string{"/limited": "8", "/keyed": "16", "/down": "14", "/unknown": "12"} {
		res, err := client.Post(s.URL+path+"/Call", "application/grpc+proto", strings.NewReader("x"))
		if err != nil {
			t.Fatal(err)
		}
		_ = res.Body.Close()
		if res.StatusCode != http.StatusOK || res.Header.Get("Grpc-Status") != want || res.Header.Get("Grpc-Message") == "" || res.ContentLength != 0 {
			t.Errorf("%s: got %+v, want grpc-status %s", path, res, want)
		}
	}
}

// startCORSAPI serves an API that any origin may call twice an hour.
func startCORSAPI(t *testing.T) (s *harness.Sluice, preflights *atomic.Int32) {
	preflights = new(atomic.Int32)
	b := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		if r.Method == http.MethodOptions {
			preflights.Add(1)
			w.Header().Set("Access-Control-Allow-Methods", "PUT")
			w.Header().Set("Access-Control-Max-Age", "0")
		}
	}))
	t.Cleanup(b.Close)
	return harness.Start(t, `
limits: [{name: calls, rate: 2/h}]
routes: [{methods: [PUT], backend: "`+b.URL+`", limits: [calls]}]`), preflights
}

func TestPageOfAnotherOriginReadsItsRefusal(t *testing.T) {
	t.Parallel()
	chromium := browser.Start(t)
	s, preflights := startCORSAPI(t)
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><script>
(async () => {
  const seen = [];
  for (let i = 0; i < 4; i++) {
    const r = await fetch(%q, {method: "PUT", body: "x"});
    seen.push([r.status, r.headers.get("X-RateLimit-Remaining"), r.headers.has("Retry-After"), r.ok || (await r.json()).status]);
  }
  return seen.join(" ");
})().catch(String).then(text => window.result = "done " + text);
</script>`, s.URL)
	}))
	t.Cleanup(page.Close)
	tab := dashboardTab{t, browser.OpenTab(t, chromium).Ctx}
	tab.do(chromedp.Navigate(page.URL))
	tab.await("window.result", "done 200,1,false,true 200,0,false,true 429,0,true,429 429,0,true,429")
	if got := preflights.Load(); got != 4 {
		t.Errorf("the backend saw %d preflights, want 4", got)
	}
}

func TestFloodOfPreflightsIsLimitedAndCostsNoCall(t *testing.T) {
	t.Parallel()
	s, preflights := startCORSAPI(t)
	var last harness.Response
	for range 40 {
		last = s.Do(http.MethodOptions, "/", "", "Origin: https://app.example", "Access-Control-Request-Method: PUT")
	}
	if got := preflights.Load(); got != 24 || last.Status != 429 {
		t.Errorf("the backend saw %d preflights, want 24, and the last got %d", got, last.Status)
	}
	if got := s.Do(http.MethodPut, "/", ""); got.Status != 200 || got.Header.Get("X-RateLimit-Remaining") != "1" {
		t.Errorf("got %+v", got)
	}
}
