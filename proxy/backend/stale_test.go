package backend

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"sluice/proxy/wire/wiretest"
)

// mutable is a connection whose peer can vanish without a word.
type mutable struct {
	net.Conn
	dead *atomic.Bool
}

func (c mutable) Write(p []byte) (int, error) {
	if c.dead.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

// movingBackend leads each new connection to the server that was started last.
type movingBackend struct {
	current atomic.Pointer[func() (net.Conn, error)]
	dials   atomic.Int32
}

// start returns the switch that makes the server's connections die.
func (b *movingBackend) start(t *testing.T, name string) (dead *atomic.Bool) {
	listener, dead := wiretest.Listen(), new(atomic.Bool)
	server := &http.Server{ReadHeaderTimeout: time.Hour, Protocols: cleartextHTTP2()}
	server.Protocols.SetHTTP1(true)
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, name) })
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	b.current.Store(new(func() (net.Conn, error) {
		c, err := listener.Dial(t.Context(), "", "")
		return mutable{c, dead}, err
	}))
	return dead
}

func (b *movingBackend) rig(t *testing.T, address string) *rig {
	u, _ := url.Parse(address)
	r := newRig(t, nil)
	r.set.dial = func(context.Context, string, string) (net.Conn, error) {
		b.dials.Add(1)
		return (*b.current.Load())()
	}
	cfg := Defaults("app")
	cfg.URLs = []*url.URL{u}
	if _, err := r.set.Apply([]Config{cfg}); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestSteadyTrafficFollowsANameWithinAMinute(t *testing.T) {
	for address, want := range map[string]string{"http://moving": "new", "h2c://moving": "new", "http://192.0.2.1": "old"} {
		synctest.Test(t, func(t *testing.T) {
			var b movingBackend
			b.start(t, "old")
			r, got := b.rig(t, address), ""
			_, _, _, _ = r.do(t, http.MethodGet, nil)
			b.start(t, "new")
			for range 59 {
				time.Sleep(time.Second)
				_, got, _, _ = r.do(t, http.MethodGet, nil)
			}
			if got != want || b.dials.Load() > 3 {
				t.Errorf("%s: got %q after %d connections, want %q", address, got, b.dials.Load(), want)
			}
		})
	}
}

func TestPingsFindADeadHTTP2Connection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b movingBackend
		dead := b.start(t, "old")
		r := b.rig(t, "h2c://192.0.2.1")
		_, _, _, _ = r.do(t, http.MethodGet, nil)
		dead.Store(true)
		b.start(t, "new")
		time.Sleep(16 * time.Second)
		if status, got, took, _ := r.do(t, http.MethodGet, nil); got != "new" || took != 0 {
			t.Errorf("got %d %q after %s", status, got, took)
		}
	})
}

func TestGRPCLeavesAnUnansweringConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b movingBackend
		dead := b.start(t, "old")
		r := b.rig(t, "h2c://192.0.2.1")
		client := &http.Client{Transport: &http.Transport{DialContext: r.front.Dial, Protocols: cleartextHTTP2()}}
		call := func() string {
			res, err := client.Post("http://front/", "application/grpc", nil)
			if err != nil {
				return err.Error()
			}
			defer res.Body.Close()
			body, _ := io.ReadAll(res.Body)
			return string(body)
		}
		call()
		dead.Store(true)
		b.start(t, "new")
		go call()
		time.Sleep(11 * time.Second)
		if got := call(); got != "new" {
			t.Errorf("got %q", got)
		}
		time.Sleep(2 * time.Minute) // until the lost call has timed out
	})
}
