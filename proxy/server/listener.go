package server

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"

	"github.com/pires/go-proxyproto"
	"go.uber.org/zap"

	"sluice/proxy/server/budget"
	"sluice/proxy/wire"
)

// listener is one bound address. It layers each connection as the server's present
// config says.
type listener struct {
	net.Listener
	server    *Server
	next      http.Handler
	plainOnly bool // it never speaks TLS
}

// Accept returns the next plain connection. Those for TLS reach net/http through
// the server's handshaker.
func (l *listener) Accept() (net.Conn, error) {
	for {
		socket, err := l.Listener.Accept()
		if err != nil {
			if !errors.Is(err, net.ErrClosed) {
				l.server.log.Error("cannot accept a connection", zap.Error(err))
			}
			return nil, err
		}
		cfg := l.server.config.Load()
		c := l.newConn(socket, cfg)
		if cfg.TLS == nil || l.plainOnly {
			return &http1Conn{halfCloser: c, conn: c, prefaceLeft: http2Preface}, nil
		}
		go l.server.handshaker.secure(c)
	}
}

func (l *listener) newConn(socket net.Conn, cfg *Config) *conn {
	c := &conn{wire: wire.NewConn(socket), next: l.next, open: &l.server.open}
	c.Conn, c.client.Joiner = c.wire, wire.NewJoiner(yieldingWriter{c})
	c.client.Lifetime, c.end = context.WithCancel(context.Background())
	peer := cfg.clientAt(socket.RemoteAddr())
	if cfg.ProxyProtocol && peer.Trusted {
		// The header is optional: a load balancer's health checks may come without one.
		proxied := proxyproto.NewConn(c.wire, proxyproto.WithPolicy(proxyproto.USE), proxyproto.SetReadHeaderTimeout(headerTimeout))
		c.Conn = &proxiedConn{Conn: proxied, conn: c, config: cfg}
	}
	c.account = l.server.budget.NewAccount(c, peer)
	c.open.add(c)
	c.account.Open(budget.Amounts{budget.Descriptors: 1, budget.Memory: connectionCost})
	return c
}

// proxiedConn reads the PROXY header on first use, so that a slow peer delays nobody
// else. From then on the connection counts against the client that the header names.
type proxiedConn struct {
	net.Conn
	conn       *conn
	config     *Config
	identified sync.Once
}

func (p *proxiedConn) Read(b []byte) (int, error) {
	p.identified.Do(func() { p.conn.account.SetClient(p.config.clientAt(p.RemoteAddr())) })
	return p.Conn.Read(b)
}
