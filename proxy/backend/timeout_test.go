package backend

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"sluice/proxy/wire"
	"sluice/proxy/wire/wiretest"
)

// rig is a pool between a client and a scripted backend, all in memory.
type rig struct {
	set     *Set
	front   *wiretest.Listener
	client  *http.Client
	failure chan *Failure
}

type connKey struct{}

func newRig(t *testing.T, script func(c net.Conn, r *http.Request), adjust ...func(*Config)) *rig {
	front, back := wiretest.Listen(), wiretest.Listen()
	go func() {
		for c, err := back.Accept(); err == nil; c, err = back.Accept() {
			context.AfterFunc(t.Context(), func() { _ = c.Close() })
			go func() {
				requests := bufio.NewReader(c)
				for r, err := http.ReadRequest(requests); err == nil; r, err = http.ReadRequest(requests) {
					script(c, r)
				}
			}()
		}
	}()
	rig := &rig{set: NewSet(zap.NewNop()), front: front, failure: make(chan *Failure, 1)}
	rig.set.dial = back.Dial
	cfg := Defaults("app")
	cfg.URLs, cfg.Timeout = []*url.URL{{Scheme: "http", Host: "app"}}, 5*time.Second
	for _, f := range adjust {
		f(&cfg)
	}
	pools, err := rig.set.Apply([]Config{cfg})
	if err != nil {
		t.Fatal(err)
	}
	server := &http.Server{ReadHeaderTimeout: time.Hour, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if f := pools["app"].Forward(w, r, passThrough{r}); f != nil {
			rig.failure <- f
			w.WriteHeader(f.Status)
		}
	})}
	server.Protocols = cleartextHTTP2()
	server.Protocols.SetHTTP1(true)
	server.ConnContext = func(ctx context.Context, c net.Conn) context.Context {
		return wire.WithLifetime(ctx, context.WithValue(t.Context(), connKey{}, c))
	}
	go func() { _ = server.Serve(front) }()
	rig.client = &http.Client{Transport: &http.Transport{DialContext: front.Dial}}
	t.Cleanup(func() {
		_, _ = server.Close(), back.Close()
		rig.set.Close()
		time.Sleep(time.Second) // net/http lingers over an unread upload
	})
	return rig
}

func cleartextHTTP2() *http.Protocols {
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	return &protocols
}

func (r *rig) do(t *testing.T, method string, body io.Reader) (status int, text string, took time.Duration, err error) {
	t.Helper()
	start := time.Now()
	req, _ := http.NewRequestWithContext(t.Context(), method, "http://front/", body)
	res, err := r.client.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer res.Body.Close()
	got, err := io.ReadAll(res.Body)
	return res.StatusCode, string(got), time.Since(start), err
}

const pace = wire.StallTimeout - 10*time.Second

// slowReader pauses before each byte.
type slowReader struct{ io.Reader }

func (r slowReader) Read(p []byte) (int, error) {
	time.Sleep(pace)
	return iotest.OneByteReader(r.Reader).Read(p)
}

func say(c net.Conn, text string) { _, _ = io.WriteString(c, text) }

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

func TestIdleConnectionsAreReusedAndThenClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		used := map[net.Conn]bool{}
		r := newRig(t, func(c net.Conn, _ *http.Request) {
			used[c] = true
			say(c, "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
		})
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodGet} {
			_, _, _, _ = r.do(t, method, nil)
		}
		time.Sleep(idleTimeout + time.Second)
		for c := range used {
			if err := c.SetDeadline(time.Time{}); len(used) != 1 || !errors.Is(err, io.ErrClosedPipe) {
				t.Fatalf("%d connections, and one of them says %v", len(used), err)
			}
		}
	})
}
