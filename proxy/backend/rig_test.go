package backend

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"testing"
	"time"

	"go.uber.org/zap"

	"sluice/proxy/wire"
	"sluice/proxy/wire/wiretest"
)

// forward passes a request through unchanged. Its Client and Delay come from headers of those names.
func forward(p *Pool, w http.ResponseWriter, r *http.Request) *Failure {
	req := Request{Target: r.RequestURI, Client: r.Header.Get("Client")}
	if delay := r.Header["Delay"]; delay != nil {
		req.Delay, _ = time.ParseDuration(delay[0])
	}
	res, failure := p.Send(w, r, req)
	if failure == nil {
		defer res.Close()
		res.Relay()
	}
	return failure
}

func say(c net.Conn, text string) { _, _ = io.WriteString(c, text) }

// rig is a pool between a client and a scripted backend, all in memory.
type rig struct {
	set     *Set
	pool    *Pool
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
	rig.pool = pools["app"]
	server := &http.Server{ReadHeaderTimeout: time.Hour, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if f := forward(rig.pool, w, r); f != nil {
			rig.failure <- f
			w.WriteHeader(f.Status)
		}
	})}
	server.Protocols = cleartextHTTP2()
	server.Protocols.SetHTTP1(true)
	server.ConnContext = func(ctx context.Context, c net.Conn) context.Context {
		return wire.WithClient(ctx, &wire.Client{Lifetime: context.WithValue(t.Context(), connKey{}, c)})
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
