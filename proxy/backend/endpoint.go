package backend

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"sluice/proxy/backend/http1"
	"sluice/proxy/wire"
)

// connectTimeout covers the name lookup and the TLS handshake too.
const connectTimeout = 10 * time.Second

type dialFunc func(ctx context.Context, network, addr string) (net.Conn, error)

// endpoint is one URL of a pool.
type endpoint struct {
	name   string
	hash   uint64
	scheme string // http or https
	host   string // as in the URL
	addr   string // host and port
	h2c    bool
	tls    *tls.Config // nil unless https
	dial   dialFunc
	log    *zap.Logger

	idle     http1.IdleConns // HTTP/1.1
	http2    *http.Transport // HTTP/2, for h2c and for gRPC over TLS
	inFlight atomic.Int64

	unreachable, failsCheck atomic.Bool
	// listed is done once the URL has left the config.
	listed context.Context
	unlist context.CancelFunc
}

func newEndpoint(u *url.URL, s *settings, log *zap.Logger) *endpoint {
	e := &endpoint{name: u.String(), scheme: "http", host: u.Host, h2c: u.Scheme == "h2c", dial: s.dial}
	e.hash, e.log = hash(e.name), log.With(zap.String("url", e.name))
	e.listed, e.unlist = context.WithCancel(context.Background())
	port := "80"
	var protocols http.Protocols
	if u.Scheme == "https" {
		e.scheme, port = "https", "443"
		e.tls = s.tls.Clone()
		e.tls.ServerName = cmp.Or(e.tls.ServerName, u.Hostname())
		e.tls.ClientSessionCache = tls.NewLRUClientSessionCache(1)
		protocols.SetHTTP2(true)
	} else {
		protocols.SetUnencryptedHTTP2(true)
	}
	e.addr = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		c, _, err := e.connect(ctx, "h2")
		return c, err
	}
	e.http2 = &http.Transport{
		Protocols:              &protocols,
		DialContext:            dial,
		DialTLSContext:         dial,
		DisableCompression:     true,
		IdleConnTimeout:        http1.IdleTimeout,
		MaxResponseHeaderBytes: http1.MaxHeaderBytes,
	}
	return e
}

// openHTTP1 returns a new connection, reserved for one request.
func (e *endpoint) openHTTP1(ctx context.Context) (*http1.Conn, error) {
	c, socket, err := e.connect(ctx, http1.Protocol)
	if err != nil {
		return nil, err
	}
	return http1.NewConn(c, socket), nil
}

// connect opens a connection, and returns it with the socket beneath its TLS.
// The outcome decides whether the URL counts as reachable.
func (e *endpoint) connect(ctx context.Context, protocol string) (net.Conn, *wire.Conn, error) {
	c, socket, err := e.handshake(ctx, protocol)
	if ctx.Err() == nil {
		e.noteConnect(err)
	}
	if err != nil {
		return nil, nil, dialError{err}
	}
	return c, socket, nil
}

func (e *endpoint) handshake(ctx context.Context, protocol string) (net.Conn, *wire.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	tcp, err := e.dial(ctx, "tcp", e.addr)
	if err != nil {
		return nil, nil, err
	}
	socket := wire.NewConn(tcp)
	if e.tls == nil {
		return socket, socket, nil
	}
	cfg := e.tls.Clone()
	cfg.NextProtos = slices.Compact([]string{protocol, http1.Protocol})
	secured := tls.Client(socket, cfg)
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = socket.Close()
		return nil, nil, err
	}
	return secured, socket, nil
}

// retire lets go of the connections. Requests under way finish undisturbed.
func (e *endpoint) retire() {
	e.unlist()
	e.idle.Close()
	e.http2.CloseIdleConnections()
}
