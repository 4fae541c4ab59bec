//go:build linux

package main

import (
	"context"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"
)

const (
	siegeService  = 50 * time.Millisecond
	siegeCapacity = backendSlots * int(time.Second/siegeService) // requests a second
	// siegeGrace is how long a contender has to notice the siege.
	siegeGrace = 5 * time.Second
)

// A siege is a swarm, and what Sluice has to meet it with.
type siege struct {
	swarm     swarm
	challenge bool
	peers     bool // nginx and HAProxy meet it too
	hopeless  bool // it has no target
}

func siegeRow(name, about string, g siege) row {
	return row{name: "siege/" + name, about: about, bothCores: true, peers: g.peers, tools: []tool{haproxyTool}, measure: g.measure}
}

func sieges() []row {
	const five, fifty = 5 * siegeCapacity, 50 * siegeCapacity
	return []row{
		siegeRow("four-networks", "Scripts in four /16s send five times what the backend can serve. Sluice has max_in_flight alone.",
			siege{swarm: swarm{rate: five, networks: 4}, peers: true}),
		siegeRow("browsers", "The swarm is anywhere, and calls itself a browser. Sluice has challenge: true from here on.",
			siege{swarm: swarm{rate: five, asBrowser: true}, challenge: true, peers: true}),
		siegeRow("scripts", "The swarm is anywhere, and calls itself a script.", siege{swarm: swarm{rate: five}, challenge: true, peers: true}),
		siegeRow("50x-browsers", "Fifty times what the backend can serve.", siege{swarm: swarm{rate: fifty, asBrowser: true}, challenge: true}),
		siegeRow("50x-scripts", "The same from scripts.", siege{swarm: swarm{rate: fifty}, challenge: true}),
		siegeRow("shared-pass", "The swarm solves one puzzle, and shares the pass.",
			siege{swarm: swarm{rate: five, asBrowser: true, solves: oneForAll}, challenge: true}),
		siegeRow("solving", "The swarm solves every puzzle, which passes.bits makes free here, and uses each pass once.",
			siege{swarm: swarm{rate: five, asBrowser: true, solves: every}, challenge: true, hopeless: true}),
		siegeRow("calm", "No swarm: nobody may be challenged.", siege{challenge: true}),
	}
}

func (g siege) measure(ctx context.Context, s *stage) error {
	t := table{{"Contender", "Pages within 1 s", "Pages", "Median", "Slowest first page of a newcomer", "Most at the backend", "Swarm, requests/s"}}
	for _, p := range []program{sluice, nginx, haproxy} {
		if p != sluice && !g.peers || !s.only.MatchString(string(p)) {
			continue
		}
		got, err := g.run(ctx, s.scene(), p)
		if err != nil {
			return fmt.Errorf("%s: %w", p, err)
		}
		share, slowest := got.shareWithin(time.Second), slices.Max(got.newcomers)
		t.add(string(p), percent(share), whole(len(got.pages)), patience(median(got.pages)), patience(slowest), whole(got.peak), whole(got.swarmRate))
		if p != sluice {
			continue
		}
		s.report.judge("the backend sees at most 4", whole(got.peak), got.peak <= backendSlots)
		if !g.hopeless {
			s.report.judge("99% of pages within a second", percent(share), share >= 0.99)
			s.report.judge("a newcomer's first page within 3 s", patience(slowest), slowest <= 3e6)
		}
		if g.swarm.rate == 0 {
			s.report.judge("nobody is challenged", whole(got.challenged), got.challenged == 0)
		}
	}
	t.print()
	return nil
}

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

func patience(microseconds float64) string {
	if microseconds >= float64(visitorPatience.Microseconds()) {
		return "gave up"
	}
	return millis(microseconds)
}

// siegeResult is what the visitors and the backend saw.
type siegeResult struct {
	visits
	peak      int
	swarmRate float64
}

// run lays the siege to one contender, and closes the stage.
func (g siege) run(ctx context.Context, s *stage, p program) (got siegeResult, err error) {
	defer s.close()
	backend := &slowBackend{slots: make(chan struct{}, backendSlots), service: siegeService, write: writeArticle}
	server := httptest.NewServer(backend)
	s.onClose(server.Close)
	s.backend = server.Listener.Addr().String()
	c, err := s.startContender(ctx, p, setup{
		Store: embedded, Forwarded: true, Siege: true, MaxInFlight: backendSlots, Challenge: g.challenge, FreePasses: g.swarm.solves == every,
	})
	if err != nil {
		return got, err
	}
	crowd, err := s.startVisitors(ctx, c.url)
	if err != nil {
		return got, err
	}
	during, stop := context.WithTimeout(ctx, s.siege)
	defer stop()
	sent := make(chan int)
	go func() { sent <- g.swarm.run(during, c.url) }()
	got.visits = crowd.browse(during, time.Now().Add(siegeGrace))
	got.swarmRate, got.peak = float64(<-sent)/s.siege.Seconds(), backend.count(0)
	return got, ctx.Err()
}

// writeArticle answers with a page whose title is its path, once its style sheet has come from the backend too.
func writeArticle(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	if strings.HasSuffix(r.URL.Path, ".css") {
		w.Header().Set("Content-Type", "text/css")
		_, _ = io.WriteString(w, "body { font-family: serif }")
		return
	}
	w.Header().Set("Content-Type", "text/html")
	_, _ = fmt.Fprintf(w, `<!doctype html><link rel="icon" href="data:,"><link rel="stylesheet" href="/skin.css" onload="document.title = '%s'"><p>An article.`,
		html.EscapeString(r.URL.Path))
}
