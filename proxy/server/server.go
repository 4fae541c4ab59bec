package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"sluice/proxy/server/budget"
	"sluice/proxy/server/certs"
	"sluice/proxy/wire"
)

const (
	// headerTimeout bounds each of the PROXY header, the TLS handshake and a
	// request's headers.
	headerTimeout = 10 * time.Second
	// idleTimeout outlasts that of load balancers, so that they close first and no request
	// meets a closing connection. Google's keeps connections longest, for 600 seconds.
	idleTimeout    = 620 * time.Second
	maxHeaderBytes = 64 << 10
	http2Streams   = 250 // at once, on one connection
	// http2Window is how much of its request bodies a client may send ahead on one connection.
	http2Window = 1 << 20
	// http2FrameSize is the smallest that HTTP/2 allows. A connection keeps a buffer
	// as large as the largest frame that it has read.
	http2FrameSize = 16 << 10
)

// ErrRedirectFrom marks a failure to bind Config.RedirectFrom.
var ErrRedirectFrom = errors.New("tls.redirect_from")

// Server serves one handler on one address, and may redirect to it from another.
type Server struct {
	started Config // the addresses in it stay until a restart
	config  atomic.Pointer[Config]
	log     *zap.Logger

	main, redirect *listener // redirect may be nil
	handshaker     *handshaker
	certificates   *certs.Store
	budget         *budget.Budget
	open           connSet
	http           *http.Server
}

// Listen binds the addresses. Connections wait until Serve is called.
func Listen(cfg Config, next http.Handler, log *zap.Logger) (*Server, error) {
	socket, err := wire.Listen(cfg.Listen)
	if err != nil {
		return nil, err
	}
	var plain net.Listener
	if cfg.RedirectFrom != "" {
		if plain, err = wire.Listen(cfg.RedirectFrom); err != nil {
			_ = socket.Close()
			return nil, fmt.Errorf("%w: %w", ErrRedirectFrom, err)
		}
	}
	return newServer(socket, plain, cfg, next, log), nil
}

// newServer takes a nil plain for no redirect.
func newServer(socket, plain net.Listener, cfg Config, next http.Handler, log *zap.Logger) *Server {
	s := &Server{started: cfg, log: log, open: connSet{conns: map[*conn]struct{}{}}}
	s.budget = budget.New(budget.Amounts{budget.Descriptors: budget.ClientDescriptors()}, log)
	s.http = newHTTPServer(s.budget, log)
	s.main = &listener{Listener: socket, server: s, next: next}
	addresses := certs.Addresses{HTTPS: addrPortOf(socket.Addr())}
	if plain != nil {
		addresses.HTTP = addrPortOf(plain.Addr())
	}
	s.certificates = certs.NewStore(addresses, log)
	s.handshaker = newHandshaker(s.certificates, socket.Addr())
	if plain != nil {
		s.redirect = &listener{Listener: plain, server: s, next: newRedirect(s.certificates, plain.Addr(), socket.Addr()), plainOnly: true}
	}
	s.Update(cfg)
	return s
}

func newHTTPServer(b *budget.Budget, log *zap.Logger) *http.Server {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	// Anyone could flood the log with net/http's complaints, such as failed
	// handshakes. Panics and failures to accept are logged where they happen.
	errorLog, _ := zap.NewStdLogAt(log, zap.DebugLevel) // it fails only for an unknown level
	return &http.Server{
		Handler:           handler{log},
		Protocols:         &protocols,
		HTTP2:             &http.HTTP2Config{MaxConcurrentStreams: http2Streams, MaxReadFrameSize: http2FrameSize, MaxReceiveBufferPerConnection: http2Window},
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		BaseContext:       func(net.Listener) context.Context { return budget.NewContext(context.Background(), b) },
		ConnContext:       withConn,
		ErrorLog:          errorLog,
	}
}

// Addr is the bound address.
func (s *Server) Addr() net.Addr { return s.main.Addr() }

// Usage returns the state of the connection budget.
func (s *Server) Usage() []budget.Usage { return s.budget.Usage() }

// Certificates describes the certificates that are served, and those still awaited.
func (s *Server) Certificates() []certs.Status { return s.certificates.Statuses() }

func (s *Server) listeners() []net.Listener {
	if s.redirect == nil {
		return []net.Listener{s.main, s.handshaker}
	}
	return []net.Listener{s.main, s.handshaker, s.redirect}
}

// Serve blocks until a listener fails. It returns nil as soon as Shutdown is called.
func (s *Server) Serve() error {
	listeners := s.listeners()
	ended := make(chan error, len(listeners))
	for _, l := range listeners {
		go func() { ended <- s.http.Serve(l) }()
	}
	if err := <-ended; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Update applies cfg to the budget and to the connections accepted from now on. It
// returns the config keys that only a restart can change.
func (s *Server) Update(cfg Config) (needsRestart []string) {
	s.certificates.Update(cfg.TLS)
	s.config.Store(&cfg)
	s.budget.SetLimit(budget.Memory, cfg.memoryLimit())
	if cfg.Listen != s.started.Listen {
		needsRestart = append(needsRestart, "listen")
	}
	if cfg.RedirectFrom != s.started.RedirectFrom {
		needsRestart = append(needsRestart, "tls.redirect_from")
	}
	return needsRestart
}

// Shutdown stops accepting and waits for requests, the queued ones included,
// and for tunnels. When ctx ends first it cuts them off and returns ctx's error.
func (s *Server) Shutdown(ctx context.Context) error {
	s.certificates.StopOrdering()
	// Only closing a listener can fail otherwise, and it is of no more use.
	_ = s.http.Shutdown(ctx)
	for _, l := range s.listeners() {
		_ = l.Close() // net/http knows of it only if Serve has run
	}
	return s.open.drain(ctx)
}
