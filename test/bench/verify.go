//go:build linux

package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"time"
)

const trialLimit, trialRequests = 5, 20

// verify shows that each of the entrant's limits really limits.
func (s *stage) verify(ctx context.Context, e entrant) error {
	for i, r := range e.setup.Limits {
		tight := e.setup
		tight.Limits = slices.Clone(tight.Limits)
		tight.Limits[i].Count = trialLimit
		if r.Unit == "second" {
			tight.Limits[i].Unit = "minute"
		}
		if tight.Store == crowded {
			tight.Store = single
		}
		if tight.KeysInRedis {
			tight.Keys = fewCustomers
		}
		if err := s.trial(ctx, e.program, tight, r.Per == "global"); err != nil {
			return fmt.Errorf("with limit %q cut to %d: %w", r.Name, trialLimit, err)
		}
	}
	return nil
}

// trial puts the proxy before a backend that never answers. Whatever the
// algorithm, the only answers are then the refusals.
func (s *stage) trial(ctx context.Context, p program, su setup, shared bool) error {
	s = s.scene()
	defer s.close()
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()

	const reached = 0 // in place of a status: the backend has the request
	events := make(chan int, 2*(trialRequests+1))
	backend := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/ready" {
			events <- reached
			<-ctx.Done()
		}
	}))
	s.onClose(backend.Close)
	s.backend = backend.Listener.Addr().String()
	c, err := s.startContender(ctx, p, su)
	if err != nil {
		return err
	}

	seen := map[int]int{}
	// send has a client make n requests, and waits until the event has come that many times more.
	send := func(client, n, event, times int) error {
		for range n {
			go func() {
				if status, _, err := c.get(ctx, c.url+"/r0/", clientName(client)); err == nil {
					events <- status
				}
			}()
		}
		want := seen[event] + times
		for quiet := 10 * time.Second; ; {
			select {
			case e := <-events:
				if seen[e]++; seen[event] >= want {
					quiet = 50 * time.Millisecond
				}
			case <-time.After(quiet):
				if seen[event] != want {
					return fmt.Errorf("%d requests reached the backend and %d got 429 (all events: %v)",
						seen[reached], seen[http.StatusTooManyRequests], seen)
				}
				return nil
			}
		}
	}
	if err := send(0, 1, reached, 1); err != nil {
		return err
	}
	if err := send(0, trialRequests-1, http.StatusTooManyRequests, trialRequests-trialLimit); err != nil {
		return err
	}
	if shared {
		return send(1, 1, http.StatusTooManyRequests, 1)
	}
	return send(1, 1, reached, 1)
}
