//go:build linux

package main

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"
)

const backendSlots = 4

// A slowBackend serves backendSlots requests at a time, in order of arrival, each for the same time.
type slowBackend struct {
	slots   chan struct{}
	service time.Duration
	write   http.HandlerFunc // nil for an empty answer

	mu         sync.Mutex
	open, peak int
}

func (b *slowBackend) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.count(1)
	defer b.count(-1)
	select {
	case b.slots <- struct{}{}:
		time.Sleep(b.service)
		<-b.slots
		if b.write != nil {
			b.write(w, r)
		}
	case <-r.Context().Done():
	}
}

// count changes the number of open requests and returns the most there have been.
func (b *slowBackend) count(change int) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.open += change
	b.peak = max(b.peak, b.open)
	return b.peak
}

func measureFairness(ctx context.Context, s *stage) error {
	t := table{{"max_in_flight", "Most at the backend", "Second client, median", "Second client, slowest", "Greedy client, requests/s"}}
	for _, most := range []int{backendSlots, 0} {
		backend := &slowBackend{slots: make(chan struct{}, backendSlots), service: 100 * time.Millisecond}
		greedy, waits, err := s.crowdOut(ctx, backend, most)
		if err != nil {
			return err
		}
		label, peak, slowest := "none", backend.count(0), slices.Max(waits)
		if most > 0 {
			label = whole(most)
			s.report.judge("the backend sees at most 4", whole(peak), peak <= backendSlots)
			s.report.judge("the second client waits under 350 ms", millis(slowest), slowest < 350e3)
		}
		t.add(label, whole(peak), millis(median(waits)), millis(slowest), whole(greedy.perSecond()))
	}
	t.print()
	return nil
}

// crowdOut runs the greedy client, and returns the microseconds that each request of a second one took.
func (s *stage) crowdOut(ctx context.Context, backend http.Handler, maxInFlight int) (greedy tally, waits []float64, err error) {
	s = s.scene()
	defer s.close()
	server := httptest.NewServer(backend)
	s.onClose(server.Close)
	s.backend = server.Listener.Addr().String()
	c, err := s.startContender(ctx, sluice, setup{Store: embedded, Forwarded: true, MaxInFlight: maxInFlight})
	if err != nil {
		return greedy, nil, err
	}
	greedy, err = s.driveDuring(ctx, c, load{Connections: 100, Clients: 1, Client: "192.0.2.1"}, func() (err error) {
		waits, err = c.timeVisits(ctx, s.round, s.rounds)
		return err
	})
	return greedy, waits, err
}

// timeVisits sends one client's requests in a row, for at least so long and so many. It returns the microseconds of each.
func (c *contender) timeVisits(ctx context.Context, period time.Duration, count int) (waits []float64, err error) {
	for start := time.Now(); len(waits) < count || time.Since(start) < period; {
		sent := time.Now()
		if err := c.expect(ctx, "/", "192.0.2.2", http.StatusOK); err != nil {
			return nil, err
		}
		waits = append(waits, float64(time.Since(sent).Microseconds()))
	}
	return waits, nil
}
