package http1

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"testing"

	"sluice/proxy/wire"
)

// rig reuses connections to a scripted backend, all in memory.
type rig struct {
	idle   IdleConns
	script func(net.Conn, *http.Request)
}

func newRig(t *testing.T, script func(net.Conn, *http.Request)) *rig {
	r := &rig{script: script}
	t.Cleanup(r.idle.Close)
	return r
}

func (r *rig) conn(t *testing.T) *Conn {
	if c := r.idle.Take(AnyAge); c != nil {
		return c
	}
	near, far := net.Pipe()
	context.AfterFunc(t.Context(), func() { _ = far.Close() })
	go func() {
		requests := bufio.NewReader(far)
		for req, err := http.ReadRequest(requests); err == nil; req, err = http.ReadRequest(requests) {
			r.script(far, req)
		}
	}()
	socket := wire.NewConn(near)
	return NewConn(socket, socket)
}

// start returns a response's headers, and the connection to put back after its body.
func (r *rig) start(t *testing.T, method, target string, body io.Reader) (*http.Response, *Conn) {
	t.Helper()
	req, _ := http.NewRequestWithContext(t.Context(), method, "http://app", body)
	req.URL.Opaque = target
	c := r.conn(t)
	res, err := c.RoundTrip(req, req.ContentLength > 1000)
	if err != nil {
		t.Fatal(err)
	}
	return res, c
}

func (r *rig) do(t *testing.T, method string, body io.Reader) (status int, text string, err error) {
	t.Helper()
	res, c := r.start(t, method, "/", body)
	defer r.idle.Put(c)
	defer res.Body.Close()
	got, err := io.ReadAll(res.Body)
	return res.StatusCode, string(got), err
}

func say(c net.Conn, text string) { _, _ = io.WriteString(c, text) }
