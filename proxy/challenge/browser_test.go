package challenge

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
)

const (
	noStorage  = `Object.defineProperty(window, "sessionStorage", {get() { throw new Error("denied") }});`
	wrongClock = `{ const now = Date.now; Date.now = () => now() + 3e11 }`
	// quickChallenges counts the first page and the three reloads that follow without a pause.
	quickChallenges = 4
)

func TestInABrowser(t *testing.T) {
	browser := startBrowser(t)
	for name, test := range map[string]func(*testing.T, chromium){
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
			test(t, browser)
		})
	}
}

func passIsEarnedOnce(t *testing.T, browser chromium) {
	s, tab := startSite(t, 16), openTab(t, browser)
	tab.prepare(wrongClock + noStorage)
	tab.visit(s.url)
	tab.arrives(s.url)
	tab.await("history.length", "2") // the empty tab and the article
	tab.visit("about:blank")
	tab.visit(s.url)
	tab.arrives(s.url)
	if n := s.challenged(); n != 1 {
		t.Errorf("%d challenges", n)
	}
}

// The tabs start together, and all but one are in the background.
func fiveTabsAtOnce(t *testing.T, browser chromium) {
	s := startSite(t, 18)
	var tabs []tab
	for range 5 {
		tabs = append(tabs, openTab(t, browser))
		tabs[len(tabs)-1].sees("")
	}
	tabs[0].await("document.visibilityState", "hidden")
	start := time.Now().Add(300 * time.Millisecond).UnixMilli()
	for _, tab := range tabs {
		tab.await(fmt.Sprintf("setTimeout(() => location = %q, %d - Date.now())", s.url, start), "")
	}
	for _, tab := range tabs {
		tab.arrives(s.url)
	}
	if n := s.challenged(); n > len(tabs) {
		t.Errorf("%d challenges for %d tabs", n, len(tabs))
	}
}

func stalePassIsReplaced(t *testing.T, browser chromium) {
	s, tab := startSite(t, 8), openTab(t, browser)
	tab.visit(s.url)
	tab.arrives(s.url)
	s.with(func() { s.issuer = newIssuer(t, Config{Bits: 8}, otherSecret) })
	tab = openTab(t, browser)
	tab.visit(s.url)
	tab.arrives(s.url)
	s.with(func() {
		if len(s.passes) != 2 {
			t.Errorf("the passes are %v", s.passes)
		}
	})
}

// waits checks that the tab explains itself and asks again no sooner than it was told. Then it calms the site.
func waits(s *site, tab tab, reason string, quick int) {
	s.with(func() { s.retry = 1 })
	tab.visit(s.url)
	tab.sees(reason)
	for s.challenged() <= quick && tab.ctx.Err() == nil {
		time.Sleep(20 * time.Millisecond)
	}
	s.with(func() {
		s.calm = true
		for i := quick; i < len(s.challenges); i++ {
			if pause := s.challenges[i].Sub(s.challenges[i-1]); pause < 900*time.Millisecond {
				tab.t.Errorf("request %d came after only %v", i+1, pause)
			}
		}
	})
}

func scriptsOff(t *testing.T, browser chromium) {
	s, tab := startSite(t, 8), openTab(t, browser)
	call(tab, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	waits(s, tab, "needs JavaScript", 1)
	tab.arrives(strings.TrimSuffix(s.url, fragment))
}

func cookiesOff(t *testing.T, browser chromium) {
	s, tab := startSite(t, 8), openTab(t, browser)
	call(tab, emulation.SetDocumentCookieDisabled, emulation.SetDocumentCookieDisabledParams{Disabled: true})
	tab.prepare(noStorage) // browsers block the two together
	waits(s, tab, "needs cookies", 1)
	tab.arrives(s.url)
}

func alwaysRejected(t *testing.T, browser chromium) {
	s, tab := startSite(t, 8), openTab(t, browser)
	s.with(func() { s.rejecting = true })
	tab.prepare(wrongClock)
	waits(s, tab, "could not let you in yet", quickChallenges)
	tab.arrives(s.url)
}

func alwaysRejectedWithoutStorage(t *testing.T, browser chromium) {
	s, tab := startSite(t, 8), openTab(t, browser)
	s.with(func() { s.rejecting = true })
	tab.prepare(noStorage)
	tab.visit(s.url)
	tab.sees("could not let you in yet")
	if n := s.challenged(); n != 2 {
		t.Errorf("%d challenges", n)
	}
	s.with(func() { s.rejecting = false })
	tab.await("document.querySelector('a').click()", "")
	tab.arrives(s.url)
}
