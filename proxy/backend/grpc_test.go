package backend

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sluice/proxy/wire"
	"sluice/proxy/wire/wiretest"
)

// callGRPC returns the status of a call, or 0 if there is none.
func (r *rig) callGRPC(ctx context.Context, size int64, body io.Reader) int {
	req, _ := http.NewRequestWithContext(ctx, http.MethodPost, "http://front/", body)
	req.ContentLength = size
	req.Header.Set("Content-Type", "application/grpc")
	res, err := (&http.Transport{Protocols: cleartextHTTP2(), DialContext: r.front.Dial}).RoundTrip(req)
	if err != nil {
		return 0
	}
	defer res.Body.Close()
	return res.StatusCode
}

func TestCancelledGRPCCallEndsUnlessItHoldsASlot(t *testing.T) {
	for slots, want := range []time.Duration{time.Second, 5 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			start, ended := time.Now(), make(chan time.Duration)
			back := wiretest.Listen()
			server := &http.Server{ReadHeaderTimeout: time.Hour, Protocols: cleartextHTTP2()}
			server.Handler = http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				<-r.Context().Done()
				ended <- time.Since(start)
			})
			go func() { _ = server.Serve(back) }()
			defer server.Close()
			r := newRig(t, nil, func(cfg *Config) { cfg.URLs[0].Scheme, cfg.MaxInFlight = "h2c", slots })
			r.set.pools["app"].settings.Load().endpoints[0].dial = back.Dial

			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			r.callGRPC(ctx, -1, strings.NewReader("x"))
			if took := <-ended; took != want {
				t.Errorf("max_in_flight %d: the backend's call ended after %v, want %v", slots, took, want)
			}
			if f := <-r.failure; slots == 0 && f.Status != StatusClientLeft {
				t.Errorf("got %+v", f)
			}
		})
	}
}

func TestUploadCannotStallByClaimingToBeGRPC(t *testing.T) {
	for _, size := range []int64{-1, 10} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, func(_ net.Conn, r *http.Request) { _, _ = io.ReadAll(r.Body) })
			body, feed := io.Pipe()
			defer feed.Close()
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			context.AfterFunc(ctx, func() { _ = feed.Close() })
			start := time.Now()
			if status := r.callGRPC(ctx, size, body); status != http.StatusRequestTimeout || time.Since(start) != wire.StallTimeout {
				t.Fatalf("got %d after %v", status, time.Since(start))
			}
		})
	}
}

func TestSilentCallsTakeHalfTheSlotsUntilTheBackendAnswersInGRPC(t *testing.T) {
	for answer, want := range map[string]int{"text/html": 2, "application/grpc": 4} {
		synctest.Test(t, func(t *testing.T) {
			back := wiretest.Listen()
			server := &http.Server{ReadHeaderTimeout: time.Hour, Protocols: cleartextHTTP2()}
			server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.ReadAll(r.Body)
				w.Header().Set("Content-Type", answer)
			})
			go func() { _ = server.Serve(back) }()
			defer server.Close()
			r := newRig(t, nil, func(cfg *Config) { cfg.URLs[0].Scheme, cfg.MaxInFlight = "h2c", 4 })
			r.set.pools["app"].settings.Load().endpoints[0].dial = back.Dial
			r.callGRPC(t.Context(), -1, strings.NewReader("x"))

			statuses := make(chan int)
			var feeds []io.Closer
			for range 4 {
				body, feed := io.Pipe()
				feeds = append(feeds, feed)
				go func() { statuses <- r.callGRPC(t.Context(), -1, body) }()
			}
			time.Sleep(2 * time.Second) // any longer, and they would give way to each other
			if got := r.set.Stats()[0].InFlight; got != want {
				t.Errorf("after an answer in %s, silent calls hold %d slots, want %d", answer, got, want)
			}
			for _, feed := range feeds {
				_ = feed.Close()
			}
			for range feeds {
				if status := <-statuses; status != http.StatusOK {
					t.Errorf("a call got %d", status)
				}
			}
		})
	}
}
