package service

import (
	"context"
	"errors"
	"os"
	"time"

	"go.uber.org/zap"
)

// What follows the drain may use the rest of shutdown_timeout, and always gets this long.
const (
	leastTimeToSave = 10 * time.Second
	leastTimeToLog  = time.Second
)

// shutDown drains, saves the counts and writes the last of the log. Neither a
// stuck disk nor a stuck log keeps it from returning.
func (s *service) shutDown(stopNow <-chan os.Signal) (err error) {
	s.stopping.Store(true)
	s.monitor.Draining()
	s.stopHealth()
	cfg := s.inForce.Load()
	timeout := cfg.ShutdownTimeout
	if !s.delayShutdown(cfg.ShutdownDelay, stopNow) {
		timeout = 0
	}
	deadline := time.Now().Add(timeout)
	s.drain(timeout, stopNow)

	closed := make(chan error, 1)
	go func() { closed <- s.close() }()
	select {
	case err = <-closed:
	case <-time.After(max(time.Until(deadline), leastTimeToSave)):
		err = errors.New("the store did not answer, so the latest quota counts may not be saved")
	}

	ctx, cancel := context.WithTimeout(context.Background(), max(time.Until(deadline), leastTimeToLog))
	defer cancel()
	s.logQueue.Flush(ctx)
	return err
}

// delayShutdown goes on serving while a load balancer learns from /readyz that it
// should stop sending. It returns false if a signal on stopNow has ended that.
func (s *service) delayShutdown(delay time.Duration, stopNow <-chan os.Signal) bool {
	if delay == 0 {
		return true
	}
	s.log.Info("not ready, but still serving", zap.Duration("shutdown_delay", delay))
	select {
	case <-time.After(delay):
		return true
	case <-stopNow:
		return false
	}
}

// drain lets the requests in flight finish, until the timeout or a signal on stopNow.
func (s *service) drain(timeout time.Duration, stopNow <-chan os.Signal) {
	s.log.Info("draining", zap.Duration("timeout", timeout))

	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	context.AfterFunc(ctx, func() { s.logQueue.AllowWaiting(false) })
	go func() {
		select {
		case <-stopNow:
			cancel()
		case <-ctx.Done():
		}
	}()
	if err := s.server.Shutdown(ctx); err != nil {
		s.log.Warn("cut off the requests still in flight", zap.Error(err))
	}
	if s.admin != nil {
		_ = s.admin.Shutdown(ctx) // a scrape that is cut off loses nothing
	}
	s.log.Info("stopped")
}
