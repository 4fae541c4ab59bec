package backend

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"go.uber.org/zap"

	"sluice/proxy/backend/http1"
	"sluice/proxy/wire"
)

const (
	// connectTimeout covers the name lookup and the TLS handshake too.
	connectTimeout = 10 * time.Second
	// maxNamedConnAge ends the use of a connection to a name, so that the name is looked up again.
	maxNamedConnAge = 45 * time.Second
	// backlogRetry is how often a unix socket with a full backlog is tried.
	backlogRetry = 20 * time.Millisecond
)

type dialFunc func(ctx context.Context, network, addr string) (net.Conn, error)

// endpoint is one URL of a pool.
type endpoint struct {
	name       string
	hash       uint64
	scheme     string        // http or https
	host       string        // as in the URL, or localhost for a unix socket
	network    string        // tcp or unix
	addr       string        // host and port, or a socket's path
	h2c        bool          // all requests but upgrades go over HTTP/2
	takesGRPC  bool          // gRPC calls go over HTTP/2
	maxConnAge time.Duration // 0 unless the host is a name
	tls        *tls.Config   // nil unless https
	dial       dialFunc
	log        *zap.Logger

	idle        http1.IdleConns // HTTP/1.1
	http2, grpc http2Conns
	inFlight    atomic.Int64

	unreachable, failsCheck atomic.Bool
	answeredGRPC            atomic.Bool // it has answered a gRPC call as one
	// listed is done once the URL has left the config.
	listed context.Context
	unlist context.CancelFunc
}

func newEndpoint(u *url.URL, s *settings, log *zap.Logger) *endpoint {
	e := &endpoint{name: u.String(), scheme: "http", h2c: u.Scheme == "h2c", takesGRPC: u.Scheme != "http", dial: s.dial}
	e.hash, e.log = hash(e.name), log.With(zap.String("url", e.name))
	e.listed, e.unlist = context.WithCancel(context.Background())
	e.http2, e.grpc = http2Conns{endpoint: e, pingAfter: pingAfter}, http2Conns{endpoint: e, pingAfter: grpcPingAfter}
	if u.Scheme == UnixScheme {
		e.host, e.network, e.addr = "localhost", "unix", u.Path
		return e
	}
	port := "80"
	if u.Scheme == "https" {
		e.scheme, port = "https", "443"
		e.tls = s.tls.Clone()
		e.tls.ServerName = cmp.Or(e.tls.ServerName, u.Hostname())
		e.tls.ClientSessionCache = tls.NewLRUClientSessionCache(1)
	}
	e.host, e.network, e.addr = u.Host, "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))
	if _, err := netip.ParseAddr(u.Hostname()); err != nil {
		e.maxConnAge, e.idle.MaxAge = maxNamedConnAge, maxNamedConnAge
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
	opened, err := e.dial(ctx, e.network, e.addr)
	// Where TCP waits for room in a busy backend's backlog, a unix socket fails at once.
	for e.network == "unix" && errors.Is(err, syscall.EAGAIN) && pause(ctx, backlogRetry) {
		opened, err = e.dial(ctx, e.network, e.addr)
	}
	if err != nil {
		return nil, nil, err
	}
	socket := wire.NewConn(opened)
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
	e.http2.closeIdle()
	e.grpc.closeIdle()
}
