// Package service starts, reloads and stops a serving process.
package service

import (
	"context"
	"errors"
	"net/url"
	"os"
	"os/signal"
	"syscall"

	"go.uber.org/zap"

	"sluice/internal/config"
	"sluice/internal/hosts"
)

// Options are what Run needs from the command line.
type Options struct {
	Load    func() (*config.Config, error)
	Version string
	// Listening is called on a goroutine of its own, with the URL at which this machine reaches the proxy.
	Listening func(cfg *config.Config, at *url.URL)
}

// Run serves until a signal stops it or a listener fails, and reloads the config meanwhile.
func Run(o Options) error {
	stop, hangup := make(chan os.Signal, 2), make(chan os.Signal, 1)
	signal.Notify(hangup, syscall.SIGHUP)
	signal.Ignore(syscall.SIGPIPE) // a log reader that dies must not take the site with it

	cfg, err := o.Load()
	if err != nil {
		return err
	}
	signal.Notify(stop, os.Interrupt, syscall.SIGTERM)

	// The level applies once the start is logged, so that the addresses always are.
	level := zap.NewAtomicLevelAt(min(cfg.Log.Level, zap.InfoLevel))
	log := newLog(cfg.Log.Format, level)
	captureLibraryLogs(log.Logger)
	s, err := openService(cfg, log, level, o.Version)
	if err != nil {
		log.Flush(context.Background())
		return err
	}
	at := s.logAddresses(cfg)
	level.SetLevel(cfg.Log.Level)
	failed := s.serve()
	go func() {
		log.Flush(context.Background()) // on a terminal, the log's first lines come first
		o.Listening(cfg, at)
	}()

	// Nothing waits for the watcher to end, since it may hang on a file.
	watching, stopWatching := context.WithCancel(context.Background())
	go config.Watch(watching, cfg, hangup, s)
	select {
	case <-stop:
	case err = <-failed:
	}
	stopWatching()
	return errors.Join(err, s.shutDown(stop))
}

// logAddresses logs where the listeners are, and returns the proxy's URL.
func (s *service) logAddresses(cfg *config.Config) *url.URL {
	at := &url.URL{Scheme: "http", Host: hosts.Reachable(s.server.Addr().String())}
	if cfg.Server.TLS != nil {
		at.Scheme = "https"
	}
	fields := []zap.Field{zap.Stringer("url", at)}
	if s.admin != nil {
		fields = append(fields, zap.String("admin", "http://"+hosts.Reachable(s.admin.Addr().String())))
	}
	s.log.Info("listening", append(fields, zap.Stringer("bound", s.server.Addr()),
		zap.String("store", s.limiter.Stats().Store), zap.String("version", s.version))...)
	return at
}
