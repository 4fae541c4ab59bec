//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"sluice/proxy/challenge"
)

// A swarm sends requests at a steady rate whatever the answers, each from a new
// address. The addresses are only text in X-Forwarded-For.
type swarm struct {
	rate      int // requests a second
	networks  int // /16s; 0 is anywhere
	asBrowser bool
	solves    solving
}

// solving says what a swarm does about the challenge.
type solving int

const (
	none solving = iota
	oneForAll
	every
)

const (
	swarmPatience = 15 * time.Second
	maxSwarmOpen  = 5000
)

// run sends until ctx ends, and returns how many requests that were.
func (w swarm) run(ctx context.Context, site string) (sent int) {
	client := &http.Client{Timeout: swarmPatience, Transport: &http.Transport{MaxIdleConnsPerHost: maxSwarmOpen}}
	defer client.CloseIdleConnections()
	var requests sync.WaitGroup
	defer requests.Wait()
	var shared sharedPass
	open := make(chan struct{}, maxSwarmOpen)
	for start, due := time.Now(), 0; ctx.Err() == nil; pause(ctx, 2*time.Millisecond) {
		for ; due < int(time.Since(start).Seconds()*float64(w.rate)); due++ {
			select {
			case open <- struct{}{}:
				sent++
				requests.Go(func() {
					w.scrape(ctx, client, site, &shared)
					<-open
				})
			default: // the contender holds as many as the swarm has connections
			}
		}
	}
	return sent
}

// sharedPass is the one pass of a swarm, which the first to be challenged earns.
type sharedPass struct {
	solving atomic.Bool
	cookie  atomic.Pointer[string]
}

func (w swarm) scrape(ctx context.Context, client *http.Client, site string, shared *sharedPass) {
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprint(site, "/wiki/", rand.Int()), nil) // the URL is valid
	request.Header = http.Header{"X-Forwarded-For": {w.address()}, "User-Agent": {"python-requests/2.32"}, "Accept": {"*/*"}}
	if w.asBrowser {
		request.Header.Set("User-Agent", browserAgent)
		request.Header.Set("Accept", browserAccept)
	}
	if pass := shared.cookie.Load(); pass != nil {
		request.AddCookie(&http.Cookie{Name: challenge.CookieName, Value: *pass})
	}
	status, page := fetch(client, request)
	if status != http.StatusServiceUnavailable || w.solves == none || w.solves == oneForAll && shared.solving.Swap(true) {
		return
	}
	switch pass, ok := challenge.Solve(page); {
	case !ok:
		shared.solving.Store(false)
	case w.solves == oneForAll:
		shared.cookie.Store(&pass)
	default:
		request.AddCookie(&http.Cookie{Name: challenge.CookieName, Value: pass})
		fetch(client, request)
	}
}

// fetch gives the status 0 for a request that got no answer.
func fetch(client *http.Client, request *http.Request) (status int, body []byte) {
	response, err := client.Do(request)
	if err != nil {
		return 0, nil
	}
	defer func() { _ = response.Body.Close() }()
	body, _ = io.ReadAll(response.Body)
	return response.StatusCode, body
}

// address is never a loopback one, which would be the trusted proxy's.
func (w swarm) address() string {
	first, second := 1+rand.IntN(126), rand.IntN(256)
	if w.networks > 0 {
		first, second = 100, 64+rand.IntN(w.networks)
	}
	return fmt.Sprintf("%d.%d.%d.%d", first, second, rand.IntN(256), rand.IntN(256))
}
