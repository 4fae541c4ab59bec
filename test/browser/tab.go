package browser

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
)

// A Tab is one tab in a test, which its methods fail on an error.
type Tab struct {
	T   testing.TB
	Ctx context.Context
}

// OpenTab opens a tab that shares its cookies with the browser's others, unless an option says otherwise.
func OpenTab(t testing.TB, browser context.Context, options ...chromedp.ContextOption) Tab {
	ctx, cancel := chromedp.NewContext(browser, append([]chromedp.ContextOption{chromedp.WithNewWindow(false)}, options...)...)
	t.Cleanup(cancel)
	return Tab{t, ctx}
}

// Call sends a command of the DevTools protocol.
func Call[P, R any](tab Tab, command cdp.Command[P, R], params P) {
	tab.T.Helper()
	if _, err := chromedp.Call(tab.Ctx, command, params); err != nil {
		tab.T.Fatal(err)
	}
}

// Visit starts to load a URL.
func (tab Tab) Visit(url string) {
	tab.T.Helper()
	Call(tab, page.Navigate, page.NavigateParams{URL: url})
}

// Prepare runs a script before each page's own.
func (tab Tab) Prepare(script string) {
	tab.T.Helper()
	Call(tab, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: script})
}

// Await waits until a script's value holds want. It outlasts reloads, during which asking fails.
func (tab Tab) Await(script, want string) {
	tab.T.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		got, err := chromedp.Run(tab.Ctx, chromedp.Evaluate[string]("String("+script+")"))
		if strings.Contains(got, want) {
			return
		}
		if time.Now().After(deadline) {
			tab.T.Fatalf("%s is %q (%v), want %q", script, got, err, want)
		}
	}
}

// Sees waits until the page shows the text.
func (tab Tab) Sees(text string) {
	tab.T.Helper()
	tab.Await("document.body.innerText", text)
}
