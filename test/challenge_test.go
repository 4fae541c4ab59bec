//go:build unix

package test

import (
	"strings"
	"testing"

	"sluice/proxy/challenge"
	"sluice/test/browser"
	"sluice/test/harness"
	"sluice/test/redistest"
)

const asksForPage = "Accept: text/html,application/xhtml+xml,*/*;q=0.8"

// solved returns the Cookie header that a browser would send after the challenge.
func solved(t *testing.T, r harness.Response) string {
	t.Helper()
	pass, ok := challenge.Solve([]byte(r.Body))
	if !ok {
		t.Fatalf("this is no challenge: %d %.200s", r.Status, r.Body)
	}
	return "Cookie: " + challenge.CookieName + "=" + pass
}

func expectNoChallenge(t *testing.T, r harness.Response, status int) {
	t.Helper()
	if _, ok := challenge.Solve([]byte(r.Body)); ok || r.Status != status || r.Header["Set-Cookie"] != nil {
		t.Errorf("got %d %v %.100s, want a plain %d", r.Status, r.Header, r.Body, status)
	}
}

// crowdedSite lets everyone together have two requests, and each holder of a pass too.
const crowdedSite = `
clients: {trusted_proxies: [127.0.0.1], block: [198.51.100.0/24]}
passes: {bits: 8}
limits:
  - {name: everyone, per: global, rate: 2/day, challenge: true}
  - {name: other, rate: 1/day}
  - {name: banning, rate: 1/day, ban: 2d, challenge: true}
routes:
  - {backend: MIRROR, limits: [everyone]}
  - {path: /other, backend: MIRROR, limits: [other, everyone]}
  - {path: /banning, backend: MIRROR, limits: [banning]}
`

func TestPassGivesABucketOfItsOwnAndNothingElse(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, startMirror(t).config(crowdedSite))
	expectNoChallenge(t, s.Get("/other", asksForPage), 200)
	expectNoChallenge(t, s.Get("/", asksForPage), 200)
	for _, accept := range []string{"*/*", "text/css,*/*;q=0.1", "application/rss+xml, text/html;q=0.5", "application/json"} {
		expectNoChallenge(t, s.Get("/", "Accept: "+accept), 429)
	}
	expectNoChallenge(t, s.Do("POST", "/", "a=1", asksForPage), 429)
	expectNoChallenge(t, s.Get("/other", asksForPage), 429) // a pass would not help

	page := requireStatuses(t, s, "/", []int{429}, asksForPage)
	expectFields(t, page.Header, map[string]string{"Cache-Control": "no-store", "Retry-After": "43200", "Set-Cookie": ""})
	pass := solved(t, page)
	expectFields(t, mirroredBy(t, s.Get("/", pass+"; a=1", fromAddress("192.0.2.1"))).Header, map[string]string{"Cookie": "a=1"})
	requireStatuses(t, s, "/other", []int{429}, pass)
	requireStatuses(t, s, "/", []int{403}, pass, fromAddress("198.51.100.1"))
	requireStatuses(t, s, "/", []int{200}, pass, fromAddress("203.0.113.1"))
	expectNoChallenge(t, s.Get("/", pass, asksForPage, fromAddress("10.0.0.1")), 429) // all its addresses are one client

	fresh := solved(t, s.Get("/", asksForPage))
	requireStatuses(t, s, "/banning", []int{200, 429})
	expectBanOfTwoDays(t, s.Get("/banning", fresh))
	requireStatuses(t, s, "/banning", []int{200}, fresh, fromAddress("192.0.2.1"))

	stranger := harness.Start(t, startMirror(t).config(crowdedSite))
	requireStatuses(t, stranger, "/", []int{200, 200})
	requireStatuses(t, s, "/", []int{429}, solved(t, stranger.Get("/", asksForPage)))
	s.Reload(startMirror(t).config(strings.Replace(crowdedSite, "bits: 8", "bits: 12", 1)))
	requireStatuses(t, s, "/", []int{429}, fresh)
}

func TestBusyBackendChallengesPagesAndServesPassesFirst(t *testing.T) {
	t.Parallel()
	b := newSocketBackend(t)
	s := harness.Start(t, `
admin: {listen: "127.0.0.1:0"}
passes: {bits: 8}
clients: {trusted_proxies: [127.0.0.1], priority: [{cookie: editor}]}
backends: [{name: app, urls: ["`+b.URL+`"], max_in_flight: 1, queue_timeout: 1m, challenge: true}]
routes: [{backend: app}]`)
	askAs(t, s, 1)
	worker := b.accept().expectHead(askedBy(1))
	script := askAs(t, s, 2)
	waiting := requireStatuses(t, s, "/", []int{503}, asksForPage) // after a second in the queue
	expectFields(t, waiting.Header, map[string]string{"Retry-After": "10"})
	if line := s.WaitLog("backend is busy"); !strings.Contains(line, "192.0.0.0/16") {
		t.Errorf("the log names no network: %s", line)
	}

	visitor := dialSocket(t, s.Addr).get("/visitor", solved(t, s.Get("/", asksForPage)), asksForPage)
	awaitQueue(t, s, 1, 2)
	editor := dialSocket(t, s.Addr).get("/editor", "Cookie: editor=1", asksForPage, fromAddress("203.0.113.1"))
	awaitQueue(t, s, 1, 3)
	worker.sayHead(emptyOK).expectHead("GET /visitor HTTP/1.1 | " + asksForPage + " | Host: app.example").
		sayHead(emptyOK).expectHead("GET /editor HTTP/1.1 | " + asksForPage + " | Cookie: editor=1 | Host: app.example").
		sayHead(emptyOK).expectHead(askedBy(2)).sayHead(emptyOK)
	for _, client := range []*socket{visitor, editor, script} {
		client.expectStatus(200)
	}
}

func TestBrowserEarnsOnePassForAllInstances(t *testing.T) {
	t.Parallel()
	chromium := browser.Start(t)
	config := harness.RedisYAML("single", redistest.Start(t).URL()) + startMirror(t).config(strings.Replace(crowdedSite, "2/day", "10/day", 1)) +
		`admin: {listen: "127.0.0.1:0"}`
	first, second := harness.Start(t, config), harness.Start(t, config)
	tallyStatuses(10, func(int) harness.Response { return first.Get("/") })

	tab := browser.OpenTab(t, chromium)
	for _, s := range []*harness.Sluice{first, second} {
		url := strings.Replace(s.URL, "127.0.0.1", "wiki.test", 1) + "/wiki/A%20B?diff=1+2#History"
		tab.Visit(url)
		tab.Sees(`"Target":"/wiki/A%20B?diff=1+2"`)
		tab.Await("location.href", url)
	}
	const challenged = `sluice_requests_total{outcome="challenged",route="/"}`
	adminAwaitMetrics(t, first, challenged+" 1")
	if strings.Contains(second.Get(second.AdminURL+"/metrics").Body, challenged) {
		t.Error("the second instance did not honour the pass")
	}
}
