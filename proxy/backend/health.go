package backend

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"go.uber.org/zap"

	"sluice/proxy/backend/http1"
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
		if c, _, err := e.connect(e.listed, http1.Protocol); err == nil {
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
	host := cmp.Or(s.Host, s.HealthCheck.Host)
	req := &http.Request{Method: http.MethodGet, URL: target, Host: host, Header: http.Header{"User-Agent": {"sluice-health-check"}}}
	res, err := e.sendCheck(req.WithContext(ctx))
	if err != nil {
		return err
	}
	_ = res.Body.Close()
	if res.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("status %d", res.StatusCode)
	}
	return nil
}

// sendCheck uses an HTTP/1.1 connection only once, so that no idle one ties up
// a worker. The connection is closed when the request's context ends.
func (e *endpoint) sendCheck(req *http.Request) (*http.Response, error) {
	if e.h2c {
		return e.http2.RoundTrip(req)
	}
	ctx := req.Context()
	c, err := e.openHTTP1(ctx)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { c.Abort(ctx.Err()) })
	req.Close = true
	return c.RoundTrip(req, false)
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
