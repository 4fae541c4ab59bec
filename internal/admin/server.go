// Package admin is the operator's listener: health checks, Prometheus metrics,
// the API behind commands such as `sluice usage` and `sluice block`, and the dashboard.
package admin

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"sluice/internal/bans"
	"sluice/internal/blocks"
	"sluice/internal/customers"
	"sluice/internal/metrics"
	"sluice/limit"
	"sluice/proxy"
	"sluice/proxy/server"
)

// Options are what the admin listener needs. Only Token and Collectors may be empty.
type Options struct {
	Listen    string
	Token     string // without one, the dashboard and the API serve only this machine
	Version   string
	Monitor   *metrics.Monitor // the Observer of Proxy
	Proxy     *proxy.Proxy     // with a table applied
	Limiter   *limit.Limiter
	Customers customers.Live
	Blocks    *blocks.List
	Bans      *bans.Tracker
	Log       *zap.Logger

	Collectors []prometheus.Collector // further metrics to serve
}

// A Server is the admin listener.
type Server struct {
	monitor  *metrics.Monitor
	log      *zap.Logger
	guard    guard
	listener net.Listener
	http     *http.Server
}

// Listen binds the admin address and sets the Monitor counting. Call it before
// the proxy takes requests.
func Listen(o Options) (*Server, error) {
	listener, err := net.Listen("tcp", o.Listen)
	if err != nil {
		return nil, fmt.Errorf("admin.listen: %w", err)
	}
	s := &Server{monitor: o.Monitor, log: o.Log, listener: server.BoundAdmin(listener, o.Log)}
	s.guard.loopback = isLoopback(listener.Addr().String())
	s.SetToken(o.Token)
	s.monitor.Follow(o.Proxy.Table)
	s.http = &http.Server{
		Handler:        newHandler(o, &s.guard),
		ReadTimeout:    10 * time.Second,
		WriteTimeout:   30 * time.Second, // pprof adds the length of a profile to it
		IdleTimeout:    2 * time.Minute,
		MaxHeaderBytes: 32 << 10,
		ErrorLog:       zap.NewStdLog(o.Log),
	}
	return s, nil
}

// Addr is the address that the server is bound to.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// Serve answers requests until Shutdown, and then returns nil.
func (s *Server) Serve() error {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go s.monitor.AdvanceWindows(ctx)
	if err := s.http.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("admin listener: %w", err)
	}
	return nil
}

// SetToken replaces the token, from the next request on.
func (s *Server) SetToken(token string) {
	s.guard.setToken(token)
	if s.guard.token.Load() == nil && !s.guard.loopback {
		s.log.Warn("the dashboard and the admin API are off: set admin.token, or listen on 127.0.0.1",
			zap.Stringer("admin", s.Addr()))
	}
}

// Shutdown stops the server. Requests in flight, such as a running profile, get
// a second to finish: none is worth holding up an exit for.
func (s *Server) Shutdown(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		return s.http.Close()
	}
	return nil
}
