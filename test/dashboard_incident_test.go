//go:build unix

package test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"sluice/test/browser"
	"sluice/test/harness"
	"sluice/test/redistest"
)

func TestDashboardNamesASwarmAndBlocksIt(t *testing.T) {
	t.Parallel()
	s := startAdminSite(t, adminOpen)
	const markup = "<img src=x onerror=alert(1)>"
	for i := range 20 {
		s.Get("/<i>costly?key=secret", fmt.Sprintf("X-Forwarded-For: 198.51.%d.1", i), "User-Agent: "+markup)
	}
	s.Get("/")
	tab := openDashboardTab(t, browser.Start(t), s.AdminURL)
	tab.click(`#order [value="by_requests"]`)
	tab.sees("#heaviest-networks li", "198.51.0.0/16 95.2%")
	tab.sees("#heaviest-agents li", markup)
	tab.sees("#heaviest-paths li", "costly")
	tab.await(`document.body.innerText.includes("secret") || document.querySelector("main img, i") !== null`, "false")

	// Another network takes the lead between pointing and clicking.
	click := tab.pointAt("#heaviest-networks li button")
	for range 30 {
		s.Get("/", "X-Forwarded-For: 203.0.113.7")
	}
	tab.sees("#heaviest-networks", "203.0.113.0/24")
	click()
	tab.sees("#message", "Blocked 198.51.0.0/16 for an hour.")
	adminSend(t, s, "/", "X-Forwarded-For: 198.51.200.1", 403)
	tab.sees("#rate-blocked", "1 in all")
	tab.sees("#heaviest-networks li button", "Blocked")
	tab.click(`#blocks [data-action="unblock"]`)
	tab.sees("#message", "Unblocked 198.51.0.0/16.")
	adminSend(t, s, "/", "X-Forwarded-For: 198.51.200.1", 200)

	tab.answers(false)
	tab.click(`#heaviest-networks button[value="127.0.0.0/24"]`)
	tab.await("window.asked", "your own address. It includes a trusted proxy")
	adminSend(t, s, "/", "Accept: */*", 200)
}

func TestDashboardLookUps(t *testing.T) {
	t.Parallel()
	s := startAdminSite(t, adminOpen)
	const visitor = "X-Forwarded-For: 203.0.113.7"
	adminSend(t, s, "/login", visitor, 200, 429)
	tab := openDashboardTab(t, browser.Start(t), s.AdminURL)
	tab.sees("#bans", "203.0.113.7 login")

	// The focus stays on its client when another is refused more.
	tab.do(chromedp.KeyEvent("\t"))
	tab.await(`(document.querySelector("#clients button")?.focus(), document.activeElement.value)`, "203.0.113.7")
	adminSend(t, s, "/login", "X-Forwarded-For: 192.0.2.1", 200, 429, 429, 429)
	tab.sees("#clients", "192.0.2.1 login 3")
	tab.do(chromedp.KeyEvent("\r"))
	tab.sees("#looked-up", "203.0.113.7")

	click := tab.pointAt(`#usage [data-limit="login"] button`)
	adminSend(t, s, "/", visitor, 200, 200, 429)
	tab.sees("#usage", "per-ip Must wait")
	click()
	tab.sees("#message", "Cleared login for 203.0.113.7.")

	tab.do(chromedp.KeyEvent("\t"))
	tab.await(`(document.querySelector('[data-limit="per-ip"] button').focus(), document.activeElement.value)`, "per-ip")
	tab.do(chromedp.KeyEvent("\r"))
	tab.sees(`#usage [data-limit="per-ip"]`, "2 of 2 left")
	tab.await("document.activeElement.value", "per-ip")

	s.Do("PUT", s.AdminURL+"/api/blocks/192.0.2.9", "")
	for text, want := range map[string]string{"nobody": "mistyped or was revoked", "192.0.2.999": "not a valid one", "192.0.2.9": "blocked by command"} {
		tab.enter("client", text)
		tab.sees("#usage", want)
		tab.await(`/has spent nothing|Cleared/.test(document.body.innerText)`, "false")
	}

	tab.await("(scrollTo(0, 0), true)", "true")
	x, y := tab.middleOf("#plot")
	x *= 1.85 // near the latest second
	screen := browser.Tab{T: t, Ctx: tab.ctx}
	browser.Call(screen, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: "touchStart", TouchPoints: []*input.TouchPoint{{X: x, Y: y}}})
	browser.Call(screen, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: "touchEnd", TouchPoints: []*input.TouchPoint{}})
	tab.sees("#tip", "Admitted")
}

func TestDashboardExplainsSharedAndCombinedBuckets(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, adminOpen+`
limits: [{name: everyone, per: global, rate: 1/day}, {name: pair, per: [ip, "header:X-Tenant"], rate: 1/day, burst: 5}]
routes: [{backend: demo, limits: [everyone, pair]}]
`)
	adminSend(t, s, "/", "X-Tenant: blue", 200)
	tab := openDashboardTab(t, browser.Start(t), s.AdminURL)
	tab.sees("#link", "Live")
	tab.enter("client", "127.0.0.1, blue")
	tab.sees("#usage", "pair 4 of 5 left")
	tab.enter("client", "192.0.2.1")
	tab.sees("#usage", "everyone, which everyone shares, refuses now")
}

func TestDashboardPutsFaultsFirstAndFitsAPhone(t *testing.T) {
	t.Parallel()
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	t.Cleanup(silent.Close)
	long := strings.Repeat("long_name_", 6)
	var limits, names, backends string
	for i := range 40 {
		limits += fmt.Sprintf("{name: limit-%d, rate: 100/day}, ", i)
		names += fmt.Sprintf("limit-%d, ", i)
	}
	for i := range 18 {
		backends += fmt.Sprintf("{name: backend-%d, urls: [%q]}, ", i, silent.URL)
	}
	s := harness.Start(t, adminOpen+fmt.Sprintf(`
limits: [%[1]s{name: %[4]s, rate: 1/day, ban: 48h}]
backends: [%[3]s{name: silent, urls: [%[5]q], timeout: 100ms}, {name: %[4]s, urls: ["http://%[6]s"]}]
routes:
  - {path: /, backend: demo, limits: [%[2]s]}
  - {path: /login, backend: demo, limits: [%[4]s]}
  - {path: /silent, backend: silent}
  - {path: /gone, backend: %[4]s}
`, limits, names, backends, long, silent.URL, refusingAddr(t)))
	adminSend(t, s, "/", "Accept: */*", 200)
	adminSend(t, s, "/login", "Accept: */*", 200, 429)
	adminSend(t, s, "/silent", "Accept: */*", 504)
	adminSend(t, s, "/gone", "Accept: */*", 502)

	tab := openDashboardTab(t, browser.Start(t), s.AdminURL)
	tab.do(chromedp.EmulateViewport(390, 800))
	tab.sees("#notices .notice", "The backend "+long+" is")
	tab.sees("#notices", "The backend silent is failing.")
	tab.sees("#backends li", long)
	tab.sees("#backends", "backend-17 No recent traffic")
	tab.sees("#limits tbody tr", long)
	tab.enter("client", "127.0.0.1")
	tab.sees("#usage li", long+" Banned for")
	tab.await("document.documentElement.scrollWidth <= 390", "true")
}

func TestDashboardSaysWhenItDoesNotKnow(t *testing.T) {
	t.Parallel()
	chromium := browser.Start(t)
	t.Run("frozen", func(t *testing.T) {
		s := startAdminSite(t, adminWithToken)
		t.Cleanup(func() { s.Signal(syscall.SIGCONT) })
		tab := openDashboardTab(t, chromium, s.AdminURL)
		tab.sees("#sign-in", "Enter the admin token")
		tab.await(`(window.working = fetch, window.fetch = () => Promise.reject(new TypeError("down")), true)`, "true")
		tab.enter("token", adminToken)
		tab.sees("#notices", "trying again")
		tab.await("(window.fetch = working, true)", "true")
		tab.sees("#link", "Live")

		s.Signal(syscall.SIGSTOP)
		frozen := time.Now()
		tab.sees("#link", "Offline")
		t.Logf("the page said so after %v", time.Since(frozen))
		s.Signal(syscall.SIGCONT)
		tab.sees("#link", "Live")
	})

	outage := func(t *testing.T, mode, url string, node *redistest.Server, want string) {
		s := startAdminSite(t, adminOpen+harness.RedisYAML(mode, url))
		tab := openDashboardTab(t, chromium, s.AdminURL)
		tab.sees("#store", "Up")
		node.Kill()
		tab.sees("#notices", want+" With on_failure: local, each instance now counts by itself")
		tab.sees("#store", "Down")
		tab.enter("client", "203.0.113.7")
		tab.sees("#usage", "Local figures")
	}
	t.Run("single", func(t *testing.T) {
		r := redistest.Start(t)
		outage(t, "single", r.URL(), r, "Redis is down.")
	})
	t.Run("sentinel", func(t *testing.T) {
		r := redistest.StartSentinel(t)
		orderRedis(t, r.Monitor, "sentinel", "set", redistest.MasterName, "quorum", 2) // so that no failover ends the outage
		outage(t, "sentinel", r.URL(), r.Master, "Redis is down.")
	})
	t.Run("cluster", func(t *testing.T) {
		r := redistest.StartCluster(t, 0, "--cluster-require-full-coverage", "no")
		outage(t, "cluster", r.URL(), r.Masters[1], "Redis has 1 of 3 shards down.")
	})
}
