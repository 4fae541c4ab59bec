package challenge

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
)

type chromium struct{ ctx context.Context }

// startBrowser starts a Chromium in which names under .test lead to loopback and no other resolves.
// Unlike localhost, such a name is no secure context.
func startBrowser(t *testing.T) chromium {
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") != "" {
		t.Fatal("chromium is not on PATH, and CI must not skip the challenge")
	} else if err != nil {
		t.Skip("chromium is not on PATH: install it to test the challenge")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("disable-background-timer-throttling", false),
		chromedp.Flag("host-resolver-rules", "MAP *.test 127.0.0.1, MAP * ~NOTFOUND"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // Chromium does not start as root without it
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatal(err)
	}
	return chromium{ctx}
}

const (
	fragment = "#History"
	asked    = "/wiki/Talk:Caf%C3%A9?diff=1&copy=a+b/c" + fragment
)

// site challenges every request without a valid pass. It has a host name, and so cookies, of its own.
type site struct {
	url    string
	issuer *Issuer

	mu         sync.Mutex
	calm       bool // nobody is challenged
	rejecting  bool // no pass counts
	retry      int
	challenges []time.Time
	passes     map[string]bool
}

func startSite(t *testing.T, bits int) *site {
	s := &site{issuer: newIssuer(t, Config{Bits: bits}, secret), retry: 300, passes: map[string]bool{}}
	s.issuer.minRetry = 1
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.RequestURI+fragment != asked {
			t.Errorf("the browser asked for %s", r.RequestURI)
		}
		s.serve(w, r)
	}))
	t.Cleanup(server.Close)
	port := server.URL[strings.LastIndex(server.URL, ":")+1:]
	s.url = "http://site" + port + ".test:" + port + asked
	return s
}

func (s *site) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if pass, ok := s.issuer.Verify(r.Header["Cookie"], time.Now()); s.calm || ok && !s.rejecting {
		s.passes[pass.ID] = true
		fmt.Fprint(w, `<!doctype html><link rel="icon" href="data:,"><h1>The article</h1>`)
		return
	}
	s.challenges = append(s.challenges, time.Now())
	SetHeaders(w.Header())
	w.WriteHeader(http.StatusServiceUnavailable)
	_, _ = w.Write(s.issuer.AppendPage(nil, Page{Network: home, Target: r.RequestURI, RetrySeconds: s.retry}, time.Now()))
}

// with runs f while no request is served.
func (s *site) with(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *site) challenged() (n int) {
	s.with(func() { n = len(s.challenges) })
	return n
}

type tab struct {
	t   *testing.T
	ctx context.Context
}

func openTab(t *testing.T, browser chromium) tab {
	ctx, cancel := chromedp.NewContext(browser.ctx, chromedp.WithNewWindow(false))
	t.Cleanup(cancel)
	return tab{t, ctx}
}

func call[P, R any](tab tab, command cdp.Command[P, R], params P) {
	tab.t.Helper()
	if _, err := chromedp.Call(tab.ctx, command, params); err != nil {
		tab.t.Fatal(err)
	}
}

func (tab tab) visit(url string) {
	tab.t.Helper()
	call(tab, page.Navigate, page.NavigateParams{URL: url})
}

// prepare runs a script before each page's own.
func (tab tab) prepare(script string) {
	tab.t.Helper()
	call(tab, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: script})
}

// await waits until a script's value holds want. Asking fails while the tab reloads.
func (tab tab) await(script, want string) {
	tab.t.Helper()
	for deadline := time.Now().Add(40 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		got, err := chromedp.Run(tab.ctx, chromedp.Evaluate[string]("String("+script+")"))
		if strings.Contains(got, want) {
			return
		}
		if time.Now().After(deadline) {
			tab.t.Fatalf("%s is %q (%v), want %q", script, got, err, want)
		}
	}
}

func (tab tab) sees(text string) {
	tab.t.Helper()
	tab.await("document.body.innerText", text)
}

func (tab tab) arrives(url string) {
	tab.t.Helper()
	tab.await("[document.body.innerText, location.href, isSecureContext]", "The article,"+url+",false")
}
