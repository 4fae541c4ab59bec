package server

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"sluice/proxy/server/budget"
	"sluice/proxy/wire"
)

// conn is a client's connection, beneath TLS.
type conn struct {
	net.Conn // wire, or the PROXY protocol on top of it
	wire     *wire.Conn
	client   wire.Client
	next     http.Handler // serves its requests
	account  *budget.Account
	open     *connSet
	end      context.CancelFunc // of client.Lifetime

	buffered bufferedInput
	isHTTP2  bool
	burst    http2Burst
	unsent   unsentResponses
	// inRequest is set while the handler of an HTTP/1 request runs.
	inRequest atomic.Bool
	// These record that the client has sent a line that starts like that header.
	sawContentLength, sawTransferEncoding atomic.Bool
}

func (c *conn) Write(p []byte) (int, error) { return c.client.Joiner.Write(p) }

// yieldingWriter writes to the socket.
type yieldingWriter struct{ conn *conn }

func (w yieldingWriter) Write(p []byte) (int, error) {
	wire.YieldBeforeWrite(len(p))
	return w.conn.Conn.Write(p)
}

func (c *conn) Read(p []byte) (int, error) {
	c.buffered.charge(c.account)
	c.burst.beforeRead(c.account)
	n, err := c.Conn.Read(p)
	c.buffered.bytes.Add(int64(n))
	if c.isHTTP2 && !c.burst.afterRead(c.account, n) {
		return 0, net.ErrClosed
	}
	return n, err
}

// startHTTP2 is called once the protocol is known, before net/http reads any frame.
func (c *conn) startHTTP2() {
	c.isHTTP2 = true
	c.account.Add(memory(http2Cost))
}

func (c *conn) Close() error {
	err := c.wire.Close()
	c.account.Close()
	c.open.remove(c)
	c.end()
	return err
}

// CloseWrite lets net/http end an answer before it hangs up on an unread upload.
func (c *conn) CloseWrite() error { return c.wire.CloseWrite() }

func (c *conn) Quiet() time.Duration { return c.wire.Quiet() }

// Evict resets a busy connection, so that the client cannot take a part of a
// response for the whole.
func (c *conn) Evict(busy bool) {
	if busy {
		c.client.Evict()
		c.wire.Abort()
	}
	_ = c.Close()
}

type connKey struct{}

// withConn takes a connection as the listener hands it to net/http.
func withConn(ctx context.Context, accepted net.Conn) context.Context {
	var c *conn
	switch accepted := accepted.(type) {
	case *http1Conn:
		c = accepted.conn
	case secureHTTP1Conn:
		c = accepted.conn
	case *tls.Conn:
		c = accepted.NetConn().(*conn)
	}
	return wire.WithClient(context.WithValue(ctx, connKey{}, c), &c.client)
}

func connOf(ctx context.Context) *conn { return ctx.Value(connKey{}).(*conn) }
