package server

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"go.uber.org/zap"
)

const (
	// headerTimeout bounds each of the PROXY header, the TLS handshake and a
	// request's headers.
	headerTimeout = 10 * time.Second
	// idleTimeout outlasts that of common load balancers, so that they close first.
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 64 << 10
)

// Server serves one handler on one address.
type Server struct {
	listen   string
	listener *listener
	http     *http.Server
}

// Listen binds the address. Connections wait until Serve is called.
func Listen(cfg Config, next http.Handler, logger *zap.Logger) (*Server, error) {
	socket, err := net.Listen("tcp", cfg.Listen)
	if err != nil {
		return nil, err
	}
	return newServer(socket, cfg, next, logger), nil
}

func newServer(socket net.Listener, cfg Config, next http.Handler, logger *zap.Logger) *Server {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	// Anyone could flood the log with net/http's complaints, such as failed
	// handshakes. Panics and failures to accept are logged where they happen.
	errorLog, _ := zap.NewStdLogAt(logger, zap.DebugLevel) // it fails only for an unknown level
	return &Server{
		listen:   cfg.Listen,
		listener: newListener(socket, cfg, logger),
		http: &http.Server{
			Handler:           handler{next, logger},
			Protocols:         &protocols,
			ReadHeaderTimeout: headerTimeout,
			IdleTimeout:       idleTimeout,
			MaxHeaderBytes:    maxHeaderBytes,
			ConnContext:       withConn,
			ErrorLog:          errorLog,
		},
	}
}

// Addr is the bound address.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// Serve blocks. It returns nil as soon as Shutdown is called.
func (s *Server) Serve() error {
	if err := s.http.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Update applies cfg to the connections accepted from now on, and returns the
// config keys that only a restart can change.
func (s *Server) Update(cfg Config) (needsRestart []string) {
	s.listener.config.Store(&cfg)
	if cfg.Listen != s.listen {
		return []string{"listen"}
	}
	return nil
}

// Shutdown stops accepting and waits for requests, the queued ones included,
// and for tunnels. When ctx ends first it cuts them off and returns ctx's error.
func (s *Server) Shutdown(ctx context.Context) error {
	// Only closing the listener can fail otherwise, and it is of no more use.
	_ = s.http.Shutdown(ctx)
	_ = s.listener.Close() // net/http knows of it only if Serve has run
	return s.listener.drain(ctx)
}
