package server

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"sluice/proxy/wire"
	"sluice/proxy/wire/wiretest"
)

const pace = wire.StallTimeout - 10*time.Second

func serve(t *testing.T, handler http.HandlerFunc) *wiretest.Listener {
	_, network := serveWith(t, Config{}, handler)
	return network
}

func serveWith(t *testing.T, cfg Config, handler http.HandlerFunc) (*Server, *wiretest.Listener) {
	network := wiretest.Listen()
	s := newServer(network, nil, cfg, handler, zap.NewNop())
	go func() { _ = s.Serve() }()
	t.Cleanup(func() {
		_ = s.Shutdown(t.Context()) // which is done by now
		time.Sleep(time.Minute)
	})
	return s, network
}

func send(t *testing.T, network *wiretest.Listener, text string) net.Conn {
	c, err := network.Dial(t.Context(), "", "")
	if err != nil {
		t.Fatal(err)
	}
	if text != "" {
		_, _ = io.WriteString(c, text)
	}
	return c
}

func http2Client(network *wiretest.Listener) *http.Client {
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	window := &http.HTTP2Config{MaxReceiveBufferPerStream: 2 * http2WriteSize}
	return &http.Client{Transport: &http.Transport{Protocols: &protocols, DialContext: network.Dial, HTTP2: window}}
}

func expectClosedAfter(t *testing.T, c net.Conn, want time.Duration) {
	t.Helper()
	start := time.Now()
	_, _ = io.ReadAll(c)
	if took := time.Since(start); took < want || took > want+time.Second {
		t.Fatalf("closed after %v, want %v", took, want)
	}
}

// ending is how a handler's transfer ended.
type ending struct {
	err  error
	took time.Duration
}

func transfer(t *testing.T, move func(http.ResponseWriter, *http.Request) error) (*wiretest.Listener, func(want time.Duration) error) {
	ended := make(chan ending, 1)
	network := serve(t, func(w http.ResponseWriter, r *http.Request) {
		start := time.Now()
		ended <- ending{move(w, r), time.Since(start)}
	})
	return network, func(want time.Duration) error {
		t.Helper()
		e := <-ended
		if e.err == nil || e.took < want || e.took > want+4*time.Second {
			t.Fatalf("got %v after %v, want an error after %v", e.err, e.took, want)
		}
		return e.err
	}
}

func readAll(_ http.ResponseWriter, r *http.Request) error {
	_, err := io.ReadAll(r.Body)
	return err
}

func writeMuch(w http.ResponseWriter, _ *http.Request) error {
	_, err := w.Write(make([]byte, 1<<20))
	return err
}

func TestSlowHeadersTimeOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := send(t, serve(t, http.NotFound), "GET / HTTP/1.1\r\nHost: x\r\n")
		go func() {
			for err := error(nil); err == nil; time.Sleep(3 * time.Second) {
				_, err = io.WriteString(c, "More: headers\r\n")
			}
		}()
		expectClosedAfter(t, c, headerTimeout)
	})
}

// Google's load balancer keeps a connection for 600 seconds.
func TestIdleConnectionOutlastsALoadBalancersAndIsClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		expectClosedAfter(t, send(t, serve(t, http.NotFound), "GET / HTTP/1.1\r\nHost: x\r\n\r\n"), 620*time.Second)
	})
}

func TestUploadMayBeSlowButNotStall(t *testing.T) {
	for _, framing := range []string{"Content-Length: 99\r\n\r\n", "Transfer-Encoding: chunked\r\n\r\n99\r\n"} {
		synctest.Test(t, func(t *testing.T) {
			network, expectCut := transfer(t, readAll)
			c := send(t, network, "POST / HTTP/1.1\r\nHost: x\r\n"+framing)
			for range 10 {
				time.Sleep(pace)
				_, _ = io.WriteString(c, "x")
			}
			if err := expectCut(10*pace + wire.StallTimeout); !errors.Is(err, os.ErrDeadlineExceeded) {
				t.Fatal(err)
			}
		})
	}
}

func TestDownloadMayBeSlowButNotStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network, expectCut := transfer(t, writeMuch)
		c := send(t, network, "GET / HTTP/1.1\r\nHost: x\r\n\r\n")
		for range 10 {
			time.Sleep(pace)
			_, _ = c.Read(make([]byte, 1))
		}
		_ = expectCut(10*pace + wire.StallTimeout)
	})
}

func TestUnreadUploadDoesNotHoldTheConnection(t *testing.T) {
	for _, stillReading := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			network := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if stillReading {
					go func() { _ = readAll(w, r) }()
					time.Sleep(time.Millisecond)
				}
				w.Header().Set("Connection", "close")
				w.WriteHeader(http.StatusTooManyRequests)
			})
			c := send(t, network, "POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 99\r\n\r\n")
			if line, _ := bufio.NewReader(c).ReadString('\n'); !strings.Contains(line, "429") {
				t.Fatal(line)
			}
			expectClosedAfter(t, c, http1DiscardTimeout)
		})
	}
}

func TestHTTP2UploadMayBeSlowButNotStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network, expectCut := transfer(t, readAll)
		body, feed := io.Pipe()
		go func() {
			for range 10 {
				time.Sleep(pace)
				_, _ = io.WriteString(feed, "x")
			}
		}()
		res, err := http2Client(network).Post("http://x/", "text/plain", body)
		if err != nil {
			t.Fatal(err)
		}
		defer res.Body.Close()
		if err := expectCut(10*pace + wire.StallTimeout); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatal(err)
		}
	})
}

func TestGRPCCallMayBeSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if err := readAll(w, r); err != nil {
				t.Error(err)
			}
		})
		body, feed := io.Pipe()
		time.AfterFunc(24*time.Hour, func() { _ = feed.Close() })
		res, err := http2Client(network).Post("http://x/", "application/grpc+proto", body)
		if err != nil {
			t.Fatal(err)
		}
		_ = res.Body.Close()
	})
}

func TestHTTP2DownloadMayBeSlowButNotStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network, expectCut := transfer(t, writeMuch)
		res, err := http2Client(network).Get("http://x/")
		if err != nil {
			t.Fatal(err)
		}
		defer res.Body.Close()
		for range 10 {
			time.Sleep(pace)
			_, _ = io.ReadFull(res.Body, make([]byte, http2WriteSize))
		}
		_ = expectCut(10*pace + wire.StallTimeout)
	})
}

func TestOldDeadlinesDoNotCutABusyConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if time.Sleep(2 * idleTimeout); r.Context().Err() != nil {
				w.WriteHeader(http.StatusGone)
			}
		}).Dial(t.Context(), "", "")
		for answers, i := bufio.NewReader(c), 0; i < 3; i++ {
			_, _ = io.WriteString(c, "GET / HTTP/1.1\r\nHost: x\r\n\r\n")
			if res, err := http.ReadResponse(answers, nil); err != nil || res.StatusCode != http.StatusOK {
				t.Fatal(res, err)
			}
			time.Sleep(idleTimeout - time.Second)
		}
		_, _ = io.WriteString(c, "GET / HTTP/1.1\r\n")
		expectClosedAfter(t, c, headerTimeout)
	})
}

func TestHangingUpIsNoticed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network, expectEnd := transfer(t, func(_ http.ResponseWriter, r *http.Request) error {
			<-r.Context().Done()
			return r.Context().Err()
		})
		_ = send(t, network, "GET / HTTP/1.1\r\nHost: x\r\n\r\n").Close()
		_ = expectEnd(0)
	})
}
