package challenge

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"sluice/test/browser"
)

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

func arrives(tab browser.Tab, url string) {
	tab.T.Helper()
	tab.Await("[document.body.innerText, location.href, isSecureContext]", "The article,"+url+",false")
}
