package backend

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

const shortAnswer = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"

func (r *rig) send(t *testing.T, w http.ResponseWriter) *Response {
	t.Helper()
	res, failure := r.set.pools["app"].Send(w, httptest.NewRequest(http.MethodGet, "/", nil), Request{Target: "/"})
	if failure != nil {
		t.Fatal(failure.Cause)
	}
	return res
}

func (r *rig) expectInFlight(t *testing.T, want int) {
	t.Helper()
	if s := r.set.Stats()[0]; s.InFlight != want || s.URLs[0].InFlight != want {
		t.Errorf("got %+v, want %d in flight", s, want)
	}
}

func TestHeadersCanBeEditedBetweenSendAndRelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(c net.Conn, _ *http.Request) {
			say(c, "HTTP/1.1 201 Created\r\nConnection: Mine\r\nMine: theirs\r\nSecret: 1\r\nContent-Length: 2\r\n\r\nok")
		})
		w := httptest.NewRecorder()
		res := r.send(t, w)
		defer res.Close()
		if res.Status != http.StatusCreated || res.Header["Mine"] != nil || w.Code == http.StatusCreated {
			t.Fatalf("got %d and %v, and the client has %d", res.Status, res.Header, w.Code)
		}
		res.Header.Set("Mine", "ours")
		res.Header.Del("Secret")
		res.Relay()
		if h := w.Header(); w.Code != http.StatusCreated || w.Body.String() != "ok" || h.Get("Mine") != "ours" || h["Secret"] != nil {
			t.Errorf("got %d, %v and %q", w.Code, h, w.Body)
		}
	})
}

func TestCloseWithoutRelayFreesTheSlotOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(c net.Conn, _ *http.Request) { say(c, shortAnswer) })
		res := r.send(t, httptest.NewRecorder())
		r.expectInFlight(t, 1)
		res.Close()
		res.Close()
		r.expectInFlight(t, 0)
	})
}

func TestEndedRequestCannotTouchTheNextOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(c net.Conn, _ *http.Request) { say(c, shortAnswer) })
		first := r.send(t, httptest.NewRecorder())
		first.Relay()
		body := first.sender.response.Body // what httputil was given
		first.Close()

		w := httptest.NewRecorder()
		second := r.send(t, w)
		defer second.Close()
		if n, err := body.Read(make([]byte, 8)); n != 0 || !errors.Is(err, io.EOF) {
			t.Errorf("read %d bytes and %v after the end", n, err)
		}
		_ = body.Close()
		first.Close()
		r.expectInFlight(t, 1)
		if second.Relay(); w.Body.String() != "ok" {
			t.Errorf("the next client got %q", w.Body)
		}
	})
}

// This fails if net/http stops honouring the values that keep it from adding or dropping a header.
func TestNetHTTPMakesUpNoHeaders(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(c net.Conn, req *http.Request) {
			if req.Header["User-Agent"] != nil || !slices.Equal(req.Header["Content-Length"], []string{"0"}) {
				t.Errorf("the backend got %v", req.Header)
			}
			say(c, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n6\r\n<html>\r\n0\r\n\r\n")
		})
		c, _ := r.front.Dial(t.Context(), "", "")
		say(c, "DELETE / HTTP/1.1\r\nHost: a\r\nContent-Length: 0\r\n\r\n")
		res, err := http.ReadResponse(bufio.NewReader(c), nil)
		if err != nil {
			t.Fatal(err)
		}
		defer res.Body.Close()
		if res.Header["Content-Type"] != nil || res.Header["Content-Length"] != nil {
			t.Errorf("the client got %v", res.Header)
		}
	})
}

func TestDelayedRequestGoesOnUnlessItsClientLeaves(t *testing.T) {
	for _, message := range []string{
		"GET / HTTP/1.1\r\nHost: a\r\nDelay: 1m\r\n\r\n",
		"POST / HTTP/1.1\r\nHost: a\r\nDelay: 1m\r\nContent-Length: 9000\r\n\r\n" + strings.Repeat("x", 9000),
	} {
		synctest.Test(t, func(t *testing.T) {
			start, arrivals := time.Now(), make(chan time.Duration, 2)
			r := newRig(t, func(c net.Conn, req *http.Request) {
				if n, _ := io.Copy(io.Discard, req.Body); n != req.ContentLength {
					t.Errorf("the backend got %d bytes", n)
				}
				arrivals <- time.Since(start)
				say(c, shortAnswer)
			})
			patient, _ := r.front.Dial(t.Context(), "", "")
			quitter, _ := r.front.Dial(t.Context(), "", "")
			say(patient, message)
			say(quitter, message)
			time.Sleep(time.Second)
			r.expectInFlight(t, 0)
			_ = quitter.Close()
			if f := <-r.failure; f.Status != StatusClientLeft || f.Delivered || time.Since(start) != time.Second {
				t.Errorf("got %+v after %v", f, time.Since(start))
			}
			time.Sleep(time.Hour)
			if at := <-arrivals; at != time.Minute || len(arrivals) != 0 || r.set.delayed.Load() != 0 {
				t.Errorf("one came after %v, %d more followed, and %d still count", at, len(arrivals), r.set.delayed.Load())
			}
		})
	}
}

func TestDelayedRequestsAreCapped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(c net.Conn, _ *http.Request) { say(c, shortAnswer) })
		delayed := httptest.NewRequest(http.MethodGet, "/", nil)
		delayed.Header.Set("Delay", "2h")
		r.set.delayed.Store(MaxDelayed - 1)
		if f := forward(r.set.pools["app"], httptest.NewRecorder(), delayed); f != nil {
			t.Fatalf("the last place gave %+v", f)
		}
		r.set.delayed.Add(1)
		want := Failure{Status: http.StatusServiceUnavailable, Cause: ErrTooManyDelayed, RetryAfter: 2 * time.Hour}
		if f := forward(r.set.pools["app"], httptest.NewRecorder(), delayed); f == nil || *f != want || r.set.delayed.Load() != MaxDelayed {
			t.Errorf("got %+v, and %d count", f, r.set.delayed.Load())
		}
	})
}
