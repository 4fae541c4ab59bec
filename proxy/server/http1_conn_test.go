package server

import (
	"bufio"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sluice/proxy/server/budget"
	"sluice/proxy/server/certs"
	"sluice/proxy/server/certs/certstest"
)

// eachTransport runs test on a connection without TLS and on one with it.
func eachTransport(t *testing.T, handler http.HandlerFunc, test func(t *testing.T, s *Server, c net.Conn)) {
	synctest.Test(t, func(t *testing.T) {
		s, network := serveWith(t, Config{}, handler)
		test(t, s, send(t, network, ""))
	})
	synctest.Test(t, func(t *testing.T) {
		s, network := serveWith(t, tlsConfig(), handler)
		test(t, s, tls.Client(send(t, network, ""), &tls.Config{InsecureSkipVerify: true}))
	})
}

func tlsConfig() Config {
	return Config{TLS: &certs.Config{Certificates: []tls.Certificate{certstest.New(time.Hour, "x")}}}
}

func TestConnectionClosesAfterARequestOfAmbiguousLength(t *testing.T) {
	const (
		chunked = "3\r\nabc\r\n0\r\n\r\n"
		next    = "GET / HTTP/1.1\r\nHost: x\r\n\r\n"
		http10  = "POST / HTTP/1.0\r\nConnection: keep-alive\r\n"
		http11  = "POST / HTTP/1.1\r\nHost: x\r\n"
	)
	// It clears the headers after a 1xx, as httputil does.
	handler := func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		clear(w.Header())
		w.WriteHeader(http.StatusOK)
	}
	for request, wantAnswers := range map[string]int{
		http11 + "Transfer-Encoding: chunked\r\nContent-Length: 4\r\n\r\n" + chunked: 1,
		http11 + "content-LENGTH:4\nTRANSFER-encoding:chunked\n\n" + chunked:         1,
		http10 + "Transfer-Encoding: chunked\r\n\r\n":                                1,
		http10 + "Transfer-Encoding: chunked\r\nContent-Length: 3\r\n\r\nabc":        1,
		http11 + "Transfer-Encoding: chunked\r\n\r\n" + chunked:                      2,
		http11 + "Content-Length: 3\r\n\r\nabc":                                      2,
		http10 + "Content-Length: 3\r\n\r\nabc":                                      2,
	} {
		for _, pieceSize := range []int{1, 1000} {
			eachTransport(t, handler, func(t *testing.T, _ *Server, c net.Conn) {
				go func() {
					for text := request + next; text != ""; text = text[min(pieceSize, len(text)):] {
						_, _ = io.WriteString(c, text[:min(pieceSize, len(text))])
					}
				}()
				answers, _ := io.ReadAll(c)
				if got := strings.Count(string(answers), "200 OK"); got != wantAnswers {
					t.Errorf("%q in pieces of %d got %d answers, want %d", request, pieceSize, got, wantAnswers)
				}
			})
		}
	}
}

func TestHTTP1RequestKnowsOfTLS(t *testing.T) {
	eachTransport(t, func(w http.ResponseWriter, r *http.Request) {
		if r.TLS != nil && r.TLS.HandshakeComplete {
			w.WriteHeader(http.StatusAccepted)
		}
	}, func(t *testing.T, _ *Server, c net.Conn) {
		_, secure := c.(*tls.Conn)
		_, _ = io.WriteString(c, "GET / HTTP/1.1\r\nHost: x\r\n\r\n")
		if res, err := http.ReadResponse(bufio.NewReader(c), nil); err != nil || (res.StatusCode == http.StatusAccepted) != secure {
			t.Errorf("got %v, %v", res, err)
		}
	})
}

func TestSilentTLSClientTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, network := serveWith(t, tlsConfig(), http.NotFound)
		expectClosedAfter(t, send(t, network, ""), headerTimeout)
	})
}

func memoryUsed(s *Server) int64 {
	synctest.Wait()
	return s.Usage()[budget.Memory].Used
}

func TestHeadersAreChargedWhileUnfinishedAndBodiesAreNot(t *testing.T) {
	fields := strings.Repeat("a: b\r\n", 600)
	eachTransport(t, func(w http.ResponseWriter, r *http.Request) { _ = readAll(w, r) }, func(t *testing.T, s *Server, c net.Conn) {
		go func() { _, _ = io.Copy(io.Discard, c) }()
		say := func(text string) int64 {
			_, _ = io.WriteString(c, text)
			return memoryUsed(s)
		}
		idle := say("GET / HTTP/1.1\r\nHost: x\r\n\r\n")
		// The unfinished request arrives in the same read as a whole one.
		if got := say("GET / HTTP/1.1\r\nHost: x\r\n\r\nGET / HTTP/1.1\r\nHost: x\r\n"+fields) - idle; got < 600*headerFieldCost {
			t.Errorf("600 unfinished headers cost %d", got)
		}
		if got := say(fields) - idle; got != maxHeaderCost {
			t.Errorf("headers that keep coming cost %d", got)
		}
		if got := say("\r\n"); got != idle {
			t.Errorf("%d is used after the request, and %d before", got, idle)
		}
		if got := say("POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 999999\r\n\r\n"+strings.Repeat(fields, 100)) - idle; got > requestCost+1000 {
			t.Errorf("an upload costs %d", got)
		}
		_ = c.Close()
		if time.Sleep(time.Second); memoryUsed(s) != 0 || s.Usage()[budget.Descriptors].Used != 0 {
			t.Errorf("left %+v", s.Usage())
		}
	})
}
