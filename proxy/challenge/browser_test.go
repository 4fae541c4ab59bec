package challenge

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"sluice/test/browser"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

const (
	noStorage  = `Object.defineProperty(window, "sessionStorage", {get() { throw new Error("denied") }});`
	wrongClock = `{ const now = Date.now; Date.now = () => now() + 3e11 }`
	// quickChallenges counts the first page and the three reloads that follow without a pause.
	quickChallenges = 4
)

func TestInABrowser(t *testing.T) {
	// As in a real browser, timers are slow in the background.
	chromium := browser.Start(t, chromedp.Flag("disable-background-timer-throttling", false))
	for name, test := range map[string]func(*testing.T, context.Context){
		"a pass is earned once":           passIsEarnedOnce,
		"five tabs at once":               fiveTabsAtOnce,
		"a stale pass is replaced":        stalePassIsReplaced,
		"scripts off":                     scriptsOff,
		"cookies off":                     cookiesOff,
		"always rejected":                 alwaysRejected,
		"always rejected without storage": alwaysRejectedWithoutStorage,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, chromium)
		})
	}
}

func passIsEarnedOnce(t *testing.T, chromium context.Context) {
	s, tab := startSite(t, 16), browser.OpenTab(t, chromium)
	tab.Prepare(wrongClock + noStorage)
	tab.Visit(s.url)
	arrives(tab, s.url)
	tab.Await("history.length", "2") // the empty tab and the article
	tab.Visit("about:blank")
	tab.Visit(s.url)
	arrives(tab, s.url)
	if n := s.challenged(); n != 1 {
		t.Errorf("%d challenges", n)
	}
}

// The tabs start together, and all but one are in the background.
func fiveTabsAtOnce(t *testing.T, chromium context.Context) {
	s := startSite(t, 18)
	var tabs []browser.Tab
	for range 5 {
		tabs = append(tabs, browser.OpenTab(t, chromium))
		tabs[len(tabs)-1].Sees("")
	}
	tabs[0].Await("document.visibilityState", "hidden")
	start := time.Now().Add(300 * time.Millisecond).UnixMilli()
	for _, tab := range tabs {
		tab.Await(fmt.Sprintf("setTimeout(() => location = %q, %d - Date.now())", s.url, start), "")
	}
	for _, tab := range tabs {
		arrives(tab, s.url)
	}
	if n := s.challenged(); n > len(tabs) {
		t.Errorf("%d challenges for %d tabs", n, len(tabs))
	}
}

func stalePassIsReplaced(t *testing.T, chromium context.Context) {
	s, tab := startSite(t, 8), browser.OpenTab(t, chromium)
	tab.Visit(s.url)
	arrives(tab, s.url)
	s.with(func() { s.issuer = newIssuer(t, Config{Bits: 8}, otherSecret) })
	tab = browser.OpenTab(t, chromium)
	tab.Visit(s.url)
	arrives(tab, s.url)
	s.with(func() {
		if len(s.passes) != 2 {
			t.Errorf("the passes are %v", s.passes)
		}
	})
}

// waits checks that the tab explains itself and asks again no sooner than it was told. Then it calms the site.
func waits(s *site, tab browser.Tab, reason string, quick int) {
	s.with(func() { s.retry = 1 })
	tab.Visit(s.url)
	tab.Sees(reason)
	for s.challenged() <= quick && tab.Ctx.Err() == nil {
		time.Sleep(20 * time.Millisecond)
	}
	s.with(func() {
		s.calm = true
		for i := quick; i < len(s.challenges); i++ {
			if pause := s.challenges[i].Sub(s.challenges[i-1]); pause < 900*time.Millisecond {
				tab.T.Errorf("request %d came after only %v", i+1, pause)
			}
		}
	})
}

func scriptsOff(t *testing.T, chromium context.Context) {
	s, tab := startSite(t, 8), browser.OpenTab(t, chromium)
	browser.Call(tab, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	waits(s, tab, "needs JavaScript", 1)
	arrives(tab, strings.TrimSuffix(s.url, fragment))
}

func cookiesOff(t *testing.T, chromium context.Context) {
	s, tab := startSite(t, 8), browser.OpenTab(t, chromium)
	browser.Call(tab, emulation.SetDocumentCookieDisabled, emulation.SetDocumentCookieDisabledParams{Disabled: true})
	tab.Prepare(noStorage) // browsers block the two together
	waits(s, tab, "needs cookies", 1)
	arrives(tab, s.url)
}

func alwaysRejected(t *testing.T, chromium context.Context) {
	s, tab := startSite(t, 8), browser.OpenTab(t, chromium)
	s.with(func() { s.rejecting = true })
	tab.Prepare(wrongClock)
	waits(s, tab, "could not let you in yet", quickChallenges)
	arrives(tab, s.url)
}

func alwaysRejectedWithoutStorage(t *testing.T, chromium context.Context) {
	s, tab := startSite(t, 8), browser.OpenTab(t, chromium)
	s.with(func() { s.rejecting = true })
	tab.Prepare(noStorage)
	tab.Visit(s.url)
	tab.Sees("could not let you in yet")
	if n := s.challenged(); n != 2 {
		t.Errorf("%d challenges", n)
	}
	s.with(func() { s.rejecting = false })
	tab.Await("document.querySelector('a').click()", "")
	arrives(tab, s.url)
}
