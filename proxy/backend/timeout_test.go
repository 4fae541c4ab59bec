package backend

import (
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"sluice/proxy/backend/http1"
	"sluice/proxy/wire"
)

const pace = wire.StallTimeout - 10*time.Second

// slowReader pauses before each byte.
type slowReader struct{ io.Reader }

func (r slowReader) Read(p []byte) (int, error) {
	time.Sleep(pace)
	return iotest.OneByteReader(r.Reader).Read(p)
}

func TestTimeoutStartsWhenTheUploadEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(_ net.Conn, r *http.Request) { _, _ = io.ReadAll(r.Body) })
		status, _, took, _ := r.do(t, http.MethodPost, slowReader{strings.NewReader("abc")})
		if want := 4*pace + 5*time.Second; status != http.StatusGatewayTimeout || took != want {
			t.Fatalf("got %d after %v, want 504 after %v", status, took, want)
		}
		if f := <-r.failure; !f.Delivered || !errors.Is(f.Cause, errTimeout) {
			t.Fatalf("got %+v", f)
		}
	})
}

func TestBackendMayReadAnUploadSlowlyButNotStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(c net.Conn, _ *http.Request) {
			for range 10 {
				time.Sleep(pace)
				_, _ = c.Read(make([]byte, 1))
			}
			<-t.Context().Done()
		})
		status, _, took, _ := r.do(t, http.MethodPost, strings.NewReader(strings.Repeat("x", 2*smallBody)))
		if late := took - 10*pace - wire.StallTimeout; status != http.StatusGatewayTimeout || late < 0 || late > 4*time.Second {
			t.Fatalf("got %d after %v", status, took)
		}
	})
}

func TestBackendMaySendSlowlyButNotStall(t *testing.T) {
	for _, framing := range []string{"Content-Length: 9\r\n\r\n", "\r\n", "Transfer-Encoding: chunked\r\n\r\n9\r\n"} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, func(c net.Conn, _ *http.Request) {
				say(c, "HTTP/1.1 200 OK\r\n"+framing)
				for _, piece := range []string{"a", "b", "c"} {
					time.Sleep(pace)
					say(c, piece)
				}
			})
			_, text, took, err := r.do(t, http.MethodGet, nil)
			if text != "abc" || !errors.Is(err, io.ErrUnexpectedEOF) || took != 3*pace+wire.StallTimeout {
				t.Fatalf("%q: got %q and %v after %v", framing, text, err, took)
			}
		})
	}
}

func TestEventStreamMayBeSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(c net.Conn, _ *http.Request) {
			say(c, "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")
			time.Sleep(24 * time.Hour)
			say(c, "data: at last\n\n")
			_ = c.Close()
		})
		if _, text, _, err := r.do(t, http.MethodGet, nil); text != "data: at last\n\n" || err != nil {
			t.Fatalf("got %q and %v", text, err)
		}
	})
}

// The backend hangs up on a request that comes just as its keep-alive ends.
func TestKeepAliveRaceCausesNo502(t *testing.T) {
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		synctest.Test(t, func(t *testing.T) {
			lastUse, runs := map[net.Conn]time.Time{}, 0
			r := newRig(t, func(c net.Conn, _ *http.Request) {
				if last, used := lastUse[c]; used && time.Since(last) >= 5*time.Second {
					_ = c.Close()
					return
				}
				lastUse[c] = time.Now()
				runs++
				say(c, "HTTP/1.1 204 No Content\r\n\r\n")
			})
			for range 3 {
				if status, _, _, _ := r.do(t, method, nil); status != http.StatusNoContent {
					t.Fatalf("%s: got %d", method, status)
				}
				time.Sleep(5 * time.Second)
			}
			if runs != 3 {
				t.Fatalf("%s ran %d times", method, runs)
			}
		})
	}
}

func TestEndlessResponseHeadersAreCutOff(t *testing.T) {
	for _, again := range []string{"Padding: " + strings.Repeat("x", 1000) + "\r\n", "\r\nHTTP/1.1 100 Continue\r\n"} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, func(c net.Conn, _ *http.Request) {
				say(c, "HTTP/1.1 100 Continue\r\n"+strings.Repeat(again, 2*http1.MaxHeaderBytes/len(again)))
			})
			if status, _, _, _ := r.do(t, http.MethodGet, nil); status != http.StatusBadGateway {
				t.Fatalf("got %d", status)
			}
			if f := <-r.failure; !errors.Is(f.Cause, http1.ErrLongHeaders) {
				t.Fatalf("got %v", f.Cause)
			}
		})
	}
}
