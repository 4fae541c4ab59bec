package http1

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func answer(body string) string {
	return fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
}

func TestIdleConnectionIsClosedOnceTheBackendSpeaks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		afterwards := make(chan error, 2)
		r := newRig(t, func(c net.Conn, _ *http.Request) {
			say(c, answer("ok"))
			time.Sleep(time.Second)
			say(c, "HTTP/1.1 408 Request Timeout\r\n\r\n")
			_ = c.SetReadDeadline(time.Now().Add(sweepInterval + time.Millisecond))
			_, err := c.Read(make([]byte, 1))
			afterwards <- err
		})
		for range 2 {
			if status, text, _ := r.do(t, http.MethodGet, nil); status != http.StatusOK || text != "ok" {
				t.Fatalf("got %d and %q", status, text)
			}
			if err := <-afterwards; !errors.Is(err, io.EOF) {
				t.Fatalf("the backend read %v, want the end", err)
			}
		}
	})
}

func TestConnectionIsReusedOnlyAfterTwoWholeMessages(t *testing.T) {
	for _, x := range []struct {
		name, method, response string
		upload                 int
		reads                  bool
		connections            int
	}{
		{"a length", "GET", answer("ok"), 0, true, 1},
		{"HEAD", "HEAD", "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n", 0, true, 1},
		{"chunks", "GET", "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\nSum: 1\r\n\r\n", 0, true, 1},
		{"an interim response", "GET", "HTTP/1.1 103 Early Hints\r\n\r\n" + answer("ok"), 0, true, 1},
		{"a small upload", "POST", answer("ok"), 10, true, 1},
		{"a large upload", "POST", answer("ok"), 16 << 10, true, 1},
		{"an unread upload", "POST", answer("ok"), 16 << 10, false, 2},
		{"Connection: close", "GET", "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n", 0, true, 2},
		{"HTTP/1.0", "GET", "HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n", 0, true, 2},
	} {
		synctest.Test(t, func(t *testing.T) {
			used := map[net.Conn]bool{}
			r := newRig(t, func(c net.Conn, req *http.Request) {
				used[c] = true
				if x.reads {
					_, _ = io.Copy(io.Discard, req.Body)
				}
				say(c, x.response)
				if !x.reads {
					<-t.Context().Done()
				}
			})
			for range 2 {
				if status, _, err := r.do(t, x.method, strings.NewReader(strings.Repeat("x", x.upload))); status != http.StatusOK || err != nil {
					t.Fatalf("%s: got %d and %v", x.name, status, err)
				}
				synctest.Wait()
			}
			if len(used) != x.connections {
				t.Errorf("%s: %d connections, want %d", x.name, len(used), x.connections)
			}
		})
	}
}

func TestIdleConnectionsAreReusedAndThenClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		used := map[net.Conn]bool{}
		r := newRig(t, func(c net.Conn, _ *http.Request) {
			used[c] = true
			say(c, "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
		})
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodGet} {
			_, _, _ = r.do(t, method, nil)
		}
		time.Sleep(IdleTimeout + time.Second)
		for c := range used {
			if err := c.SetDeadline(time.Time{}); len(used) != 1 || !errors.Is(err, io.ErrClosedPipe) {
				t.Fatalf("%d connections, and one of them says %v", len(used), err)
			}
		}
	})
}
