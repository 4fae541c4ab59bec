package server

import (
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sluice/proxy/wire"
)

func TestHTTP2ClientCannotWithholdTheEndOfADownload(t *testing.T) {
	const size = 2*http2WriteSize + 100 // just over the client's window
	for _, pause := range []time.Duration{pace, wire.StallTimeout + 2*unsentCheckInterval} {
		synctest.Test(t, func(t *testing.T) {
			res, err := http2Client(serve(t, func(w http.ResponseWriter, _ *http.Request) {
				_, _ = w.Write(make([]byte, 2*http2WriteSize))
				_, _ = w.Write(make([]byte, size-2*http2WriteSize))
			})).Get("http://x/")
			if err != nil {
				t.Fatal(err)
			}
			defer res.Body.Close()
			time.Sleep(pause)
			got, err := io.ReadAll(res.Body)
			if whole := err == nil && len(got) == size; whole != (pause < wire.StallTimeout) {
				t.Fatalf("after %v: got %d bytes and %v", pause, len(got), err)
			}
		})
	}
}

func TestHTTP2ConnectionOutlivesItsResponses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conns := map[*conn]bool{}
		client := http2Client(serve(t, func(_ http.ResponseWriter, r *http.Request) { conns[connOf(r.Context())] = true }))
		for range 5 {
			res, err := client.Get("http://x/")
			if err != nil {
				t.Fatal(err)
			}
			_ = res.Body.Close()
			time.Sleep(pace)
		}
		if len(conns) != 1 {
			t.Fatalf("used %d connections", len(conns))
		}
	})
}

func TestHTTP2RefusalComesAtOnceAndItsStreamStaysOpenBriefly(t *testing.T) {
	for _, expect := range []string{"", "100-continue"} {
		synctest.Test(t, func(t *testing.T) {
			client := http2Client(serve(t, func(w http.ResponseWriter, _ *http.Request) {
				http.Error(w, "slow down", http.StatusTooManyRequests)
			}))
			body, feed := io.Pipe()
			defer feed.Close()
			ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{Got100Continue: func() { t.Error("got a 100") }})
			req, _ := http.NewRequestWithContext(ctx, http.MethodPost, "http://x/", body)
			req.Header.Set("Expect", expect)
			start := time.Now()
			res, err := client.Do(req)
			if err != nil || res.StatusCode != http.StatusTooManyRequests || time.Since(start) != 0 {
				t.Fatal(res, err, time.Since(start))
			}
			defer res.Body.Close()
			text, err := io.ReadAll(res.Body)
			if took := time.Since(start); err != nil || strings.TrimSpace(string(text)) != "slow down" || took != http2DiscardTimeout {
				t.Fatalf("got %q and %v after %v", text, err, took)
			}
		})
	}
}

func TestHTTP2BodyIsChargedUntilItIsRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		read := make(chan struct{})
		s, network := serveWith(t, Config{}, func(w http.ResponseWriter, r *http.Request) {
			<-read
			_ = readAll(w, r)
		})
		body, feed := io.Pipe()
		go func() { _, _ = http2Client(network).Post("http://x/", "application/grpc", body) }()
		before := memoryUsed(s)
		_, _ = feed.Write(make([]byte, 500_000))
		if got := memoryUsed(s) - before; got < 500_000 {
			t.Errorf("an unread body of 500,000 bytes costs %d", got)
		}
		close(read)
		for range 1000 { // the frames' own bytes must not add up
			_, _ = feed.Write([]byte("x"))
			synctest.Wait()
		}
		if got := memoryUsed(s) - before; got > 100 {
			t.Errorf("a long stream costs %d more than a new one", got)
		}
		_ = feed.Close()
		time.Sleep(2 * unsentCheckInterval)
		if got := memoryUsed(s); got > connectionCost+http2Cost+100 {
			t.Errorf("the idle connection costs %d", got)
		}
	})
}
