package backend

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"go.uber.org/zap"
)

const (
	// reconnectInterval is how often an unreachable URL is tried.
	reconnectInterval = time.Second
	// minCheckTimeout is what a check may take if its interval is shorter.
	minCheckTimeout = 2 * time.Second
)

func (e *endpoint) healthy() bool { return !e.unreachable.Load() && !e.failsCheck.Load() }

// noteConnect records the outcome of an attempt to connect.
func (e *endpoint) noteConnect(err error) {
	switch was := e.unreachable.Swap(err != nil); {
	case err != nil && !was:
		e.log.Warn("backend URL is unreachable", zap.Error(err))
		go e.reconnect()
	case err == nil && was:
		e.log.Info("backend URL is reachable again")
	}
}

// reconnect finds out when the URL is back, so that no request has to.
func (e *endpoint) reconnect() {
	for pause(e.listed, reconnectInterval) && e.unreachable.Load() {
		if c, _, err := e.connect(e.listed, http1); err == nil {
			_ = c.Close()
			return
		}
	}
}

// startChecks runs the health checks of s, if it has any, until they are stopped.
func startChecks(s *settings) (stop context.CancelFunc) {
	ctx, stop := context.WithCancel(context.Background())
	for _, e := range s.endpoints {
		if s.HealthCheck == nil {
			e.failsCheck.Store(false)
		} else {
			go e.keepChecking(ctx, s)
		}
	}
	return stop
}

// keepChecking forgives one failure that follows a success.
func (e *endpoint) keepChecking(ctx context.Context, s *settings) {
	for passed := false; ; {
		err := e.check(ctx, s)
		switch {
		case ctx.Err() != nil:
			return
		case err == nil && e.failsCheck.Swap(false):
			e.log.Info("backend URL passes its health check again")
		case err != nil && !passed && !e.failsCheck.Swap(true):
			e.log.Warn("backend URL fails its health check", zap.Error(err))
		}
		passed = err == nil
		if !pause(ctx, s.HealthCheck.Interval) {
			return
		}
	}
}

func (e *endpoint) check(ctx context.Context, s *settings) error {
	ctx, cancel := context.WithTimeout(ctx, max(s.HealthCheck.Interval, minCheckTimeout))
	defer cancel()
	target, err := url.ParseRequestURI(s.HealthCheck.Path)
	if err != nil {
		return err
	}
	target.Scheme, target.Host = e.scheme, e.host
	req := &http.Request{Method: http.MethodGet, URL: target, Host: s.Host, Header: http.Header{"User-Agent": {"sluice-health-check"}}}
	var via http.RoundTripper = e.multiplexed
	if !e.h2c {
		// A connection of its own, so that no idle one ties up a worker.
		c, err := e.open(ctx)
		if err != nil {
			return err
		}
		defer c.discard()
		context.AfterFunc(ctx, func() { c.fail(ctx.Err()) })
		via, req.Close = c, true
	}
	res, err := via.RoundTrip(req.WithContext(ctx))
	if err != nil {
		return err
	}
	_ = res.Body.Close()
	if res.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("status %d", res.StatusCode)
	}
	return nil
}

// pause waits for d, and reports whether ctx is still live.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
