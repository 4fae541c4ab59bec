package server

import (
	"context"
	"crypto/tls"
	"errors"
	"maps"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pires/go-proxyproto"
	"go.uber.org/zap"

	"sluice/proxy/wire"
)

// listener layers each connection as the current config says, and keeps track
// of it until it closes: net/http forgets a connection that becomes a tunnel.
type listener struct {
	net.Listener
	config atomic.Pointer[Config]
	tls    *tls.Config
	log    *zap.Logger

	mu   sync.Mutex
	open map[*conn]struct{}
}

func newListener(socket net.Listener, cfg Config, log *zap.Logger) *listener {
	l := &listener{Listener: socket, log: log, open: map[*conn]struct{}{}}
	l.config.Store(&cfg)
	l.tls = &tls.Config{
		MinVersion: tls.VersionTLS12,
		NextProtos: []string{"h2", "http/1.1"},
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			return l.config.Load().Certificate, nil
		},
	}
	return l
}

func (l *listener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		if !errors.Is(err, net.ErrClosed) {
			l.log.Error("cannot accept a connection", zap.Error(err))
		}
		return nil, err
	}
	cfg := l.config.Load()
	c := &conn{wire: wire.NewConn(socket), listener: l}
	c.Conn = c.wire
	c.lifetime, c.end = context.WithCancel(context.Background())
	if cfg.ProxyProtocol && trusts(cfg.Trusted, socket.RemoteAddr()) {
		// The header is read on first use, so a slow peer delays nobody else.
		// It is optional: a load balancer's health checks may come without one.
		c.Conn = proxyproto.NewConn(c.Conn, proxyproto.WithPolicy(proxyproto.USE), proxyproto.SetReadHeaderTimeout(headerTimeout))
	}
	l.mu.Lock()
	l.open[c] = struct{}{}
	l.mu.Unlock()
	if cfg.Certificate != nil {
		return tls.Server(c, l.tls), nil
	}
	return c, nil
}

func trusts(trusted []netip.Prefix, peer net.Addr) bool {
	tcp, ok := peer.(*net.TCPAddr)
	if !ok {
		return false
	}
	addr := tcp.AddrPort().Addr().Unmap().WithZone("")
	return slices.ContainsFunc(trusted, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// drain waits until every connection is closed, and closes those that outlast ctx.
func (l *listener) drain(ctx context.Context) (err error) {
	l.mu.Lock()
	open := slices.Collect(maps.Keys(l.open))
	l.mu.Unlock()
	for _, c := range open {
		select {
		case <-c.lifetime.Done():
		case <-ctx.Done():
			err = ctx.Err()
			_ = c.Close()
		}
	}
	return err
}

// conn is a client's connection, beneath TLS.
type conn struct {
	net.Conn // the layers on top of wire
	wire     *wire.Conn
	listener *listener
	lifetime context.Context
	end      context.CancelFunc
	unsent   unsentResponses
}

// Write first yields to the other goroutines that are ready, so that a busy process
// makes its writes in a row. That keeps the kernel's code in the CPU's cache, and
// measured 10% more requests a second. An idle process has nothing to wait for.
func (c *conn) Write(p []byte) (int, error) {
	runtime.Gosched()
	return c.Conn.Write(p)
}

func (c *conn) Close() error {
	defer c.end()
	c.listener.mu.Lock()
	delete(c.listener.open, c)
	c.listener.mu.Unlock()
	return c.wire.Close()
}

// CloseWrite lets net/http end an answer before it hangs up on an unread upload.
func (c *conn) CloseWrite() error { return c.wire.CloseWrite() }

type connKey struct{}

func withConn(ctx context.Context, accepted net.Conn) context.Context {
	if secured, ok := accepted.(*tls.Conn); ok {
		accepted = secured.NetConn()
	}
	c := accepted.(*conn)
	return wire.WithLifetime(context.WithValue(ctx, connKey{}, c), c.lifetime)
}

func connOf(ctx context.Context) *conn { return ctx.Value(connKey{}).(*conn) }
