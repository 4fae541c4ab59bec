//go:build unix

package test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"sluice/test/browser"
	"sluice/test/harness"
)

// dashboardTab is a tab of a headless Chromium.
type dashboardTab struct {
	t   *testing.T
	ctx context.Context
}

// openDashboardTab fails the test if a script throws or the page asks for anything outside origin.
func openDashboardTab(t *testing.T, chromium context.Context, origin string) dashboardTab {
	var faults sync.Map
	ctx, cancel := chromedp.NewContext(chromium, chromedp.WithListener(func(event any) {
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			faults.Store(fmt.Sprintf("a script threw: %+v", e.ExceptionDetails.Exception), true)
		case *network.EventRequestWillBeSent:
			if !strings.HasPrefix(e.Request.URL, origin+"/") {
				faults.Store("the page asked for "+e.Request.URL, true)
			}
		}
	}))
	t.Cleanup(func() {
		cancel()
		for fault := range faults.Range {
			t.Error(fault)
		}
	})
	tab := dashboardTab{t, ctx}
	tab.do(chromedp.EmulateViewport(1280, 2000), chromedp.Navigate(origin))
	return tab
}

func (tab dashboardTab) do(steps ...chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	if err := chromedp.Do(tab.ctx, steps...); err != nil {
		tab.t.Fatal(err)
	}
}

// await waits until a script's value, with its white space collapsed, holds want.
func (tab dashboardTab) await(script, want string) {
	tab.t.Helper()
	var got string
	defer func() {
		if !strings.Contains(got, want) {
			tab.t.Logf("%s is %q", script, got)
		}
	}()
	harness.Eventually(tab.t, "the page to show "+want, func() bool {
		time.Sleep(50 * time.Millisecond) // asking keeps the browser busy
		value, err := chromedp.Run(tab.ctx, chromedp.Evaluate[string]("String("+script+")"))
		if err != nil {
			tab.t.Fatal(err)
		}
		got = strings.Join(strings.Fields(value), " ")
		return strings.Contains(got, want)
	})
}

// sees waits until an element is in view with this text.
func (tab dashboardTab) sees(selector, text string) {
	tab.t.Helper()
	tab.await(fmt.Sprintf("(e => e?.checkVisibility() && e.innerText)(document.querySelector(%q))", selector), text)
}

func (tab dashboardTab) click(selector string) {
	tab.t.Helper()
	tab.do(chromedp.Click(chromedp.CSS(selector)))
}

func (tab dashboardTab) enter(id, text string) {
	tab.t.Helper()
	tab.await(fmt.Sprintf("(e => (e.select(), document.activeElement.id))(document.getElementById(%q))", id), id)
	tab.do(chromedp.KeyEvent(text + "\r"))
}

// answers makes the page's questions get this answer, and keeps the last one in window.asked.
func (tab dashboardTab) answers(yes bool) {
	tab.t.Helper()
	tab.await(fmt.Sprintf("(window.confirm = question => (window.asked = question, %t), true)", yes), "true")
}

// middleOf waits for an element, and returns where it is.
func (tab dashboardTab) middleOf(selector string) (x, y float64) {
	tab.t.Helper()
	tab.await(fmt.Sprintf("document.querySelector(%q) !== null", selector), "true")
	at, err := chromedp.Run(tab.ctx, chromedp.Evaluate[[2]float64](
		fmt.Sprintf("(r => [r.x + r.width / 2, r.y + r.height / 2])(document.querySelector(%q).getBoundingClientRect())", selector)))
	if err != nil {
		tab.t.Fatal(err)
	}
	return at[0], at[1]
}

// pointAt moves the mouse to an element. The function that it returns clicks on whatever is there by then.
func (tab dashboardTab) pointAt(selector string) (click func()) {
	tab.t.Helper()
	x, y := tab.middleOf(selector)
	mouse := func(event input.DispatchMouseEventParams) {
		event.X, event.Y = x, y
		browser.Call(browser.Tab{T: tab.t, Ctx: tab.ctx}, input.DispatchMouseEvent, event)
	}
	mouse(input.DispatchMouseEventParams{Type: chromedp.MouseMoved})
	return func() {
		mouse(input.DispatchMouseEventParams{Type: chromedp.MousePressed, Button: input.MouseButtonLeft, ClickCount: 1})
		mouse(input.DispatchMouseEventParams{Type: chromedp.MouseReleased, Button: input.MouseButtonLeft, ClickCount: 1})
	}
}

const resetClient = `#usage [data-action="reset"][value=""]`

func TestDashboardInABrowser(t *testing.T) {
	t.Parallel()
	chromium := browser.Start(t)
	s := startAdminSite(t, adminWithToken)
	tab := openDashboardTab(t, chromium, s.AdminURL)

	tab.sees("#sign-in", "Enter the admin token")
	tab.enter("token", "wrong")
	tab.sees("#sign-in", "That is not the admin token.")
	tab.enter("token", adminToken)
	tab.sees("#traffic", "Figures are for this instance only")
	tab.sees("#clients", "Nobody has been refused.")
	tab.sees("#health", "Store Embedded Up")

	const visitor, markup = "X-Forwarded-For: 203.0.113.7", `<img src=x onerror="alert(1)"><i>`
	adminSend(t, s, "/login", visitor, 200, 429, 429, 429)
	adminSend(t, s, "/app", "X-Tenant: "+markup, 200, 429)
	adminSend(t, s, "/api", adminAcmeKey, 200)
	tab.sees("#rate-admitted", "3 in all")
	tab.sees("#rate-refused", "4 in all")
	tab.await(`["admitted", "refused"].every(s => document.querySelector("#chart ." + s + " .area")?.getBBox().height > 0)`, "true")
	tab.sees("#limits", "sliding window, per ip 4 3 75%")
	tab.sees("#limits", "pro plan: 500 each calendar year")
	tab.sees("#clients tbody tr", "203.0.113.7 login 3")

	tab.click("#clients tbody button")
	tab.sees("#usage", "login Banned for")
	tab.click(resetClient)
	tab.sees("#message", "Cleared login for 203.0.113.7.")
	tab.sees("#usage", "This client has spent nothing")
	adminSend(t, s, "/login", visitor, 200)

	tab.enter("client", "acme")
	tab.sees("#usage", "key-rate 2 of 3 left")
	tab.click(resetClient)
	tab.sees("#message", "Quotas are kept")
	tab.sees(resetClient+`[aria-disabled="true"]`, "Reset client")
	const clearQuota = `#usage [data-limit="yearly"] button`
	tab.answers(false)
	tab.click(clearQuota)
	tab.await("window.asked", "Erase the 1 that acme has used of the quota yearly? This cannot be undone.")
	tab.sees("#usage", "yearly 499 of 500 left")
	tab.answers(true)
	tab.click(clearQuota)
	tab.sees("#usage", "This client has spent nothing")

	tab.enter("client", markup)
	tab.sees("#looked-up", markup)
	tab.sees("#usage", "tenant Must wait")
	s.AwaitReload(func() {
		harness.WriteFile(t, filepath.Join(s.Dir, "config.yaml"), "routes: [{backend: demo, limits: [<i>typo</i>]}]\n")
	})
	tab.sees("#notices", "<i>typo</i>")
	tab.sees("#config", "Rejected")
	tab.await(`document.querySelector("main img, i") === null`, "true")

	tab.do(chromedp.EmulateViewport(360, 740))
	const fitsPhone = "innerWidth === 360 && document.documentElement.scrollWidth <= 360"
	tab.await(fitsPhone, "true")

	s.Signal(syscall.SIGTERM)
	tab.sees("#link", "Offline")
	tab.click("#sign-out")
	tab.sees("#sign-in", "Enter the admin token")
	tab.await(fitsPhone, "true")
	tab.await("sessionStorage.length === 0", "true")
}
