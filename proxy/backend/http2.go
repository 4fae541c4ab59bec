package backend

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"

	"sluice/proxy/backend/http1"
)

const (
	// pingAfter is how long an HTTP/2 connection may be silent before it gets a ping.
	pingAfter = 10 * time.Second
	// grpcPingAfter is longer than the five minutes on which gRPC servers insist by default.
	// They close a connection that pings more often, and its silent streams with it.
	grpcPingAfter = 6 * time.Minute
	pingTimeout   = 5 * time.Second
	// maxUnanswered is how long requests may all go unanswered before later ones get a new connection.
	maxUnanswered = 10 * time.Second
)

// http2Conns sends requests over HTTP/2, and moves on to new connections when the
// present ones may be stale. Those finish their requests and close when idle.
type http2Conns struct {
	endpoint  *endpoint
	pingAfter time.Duration

	mu              sync.Mutex
	transport       *http.Transport // nil before the first request
	created         time.Time
	unansweredSince time.Time // zero if a response has come since the last request
}

func (h *http2Conns) RoundTrip(req *http.Request) (*http.Response, error) {
	transport := h.choose(time.Now())
	res, err := transport.RoundTrip(req)
	if err == nil {
		h.mu.Lock()
		if h.transport == transport {
			h.unansweredSince = time.Time{}
		}
		h.mu.Unlock()
	}
	return res, err
}

func (h *http2Conns) choose(now time.Time) *http.Transport {
	h.mu.Lock()
	defer h.mu.Unlock()
	maxAge := h.endpoint.maxConnAge
	old := maxAge > 0 && now.Sub(h.created) > maxAge
	silent := !h.unansweredSince.IsZero() && now.Sub(h.unansweredSince) > maxUnanswered
	if h.transport == nil || old || silent {
		h.transport, h.created, h.unansweredSince = h.newTransport(), now, now
	} else if h.unansweredSince.IsZero() {
		h.unansweredSince = now
	}
	return h.transport
}

func (h *http2Conns) newTransport() *http.Transport {
	var protocols http.Protocols
	protocols.SetHTTP2(h.endpoint.tls != nil)
	protocols.SetUnencryptedHTTP2(h.endpoint.tls == nil)
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		c, _, err := h.endpoint.connect(ctx, "h2")
		return c, err
	}
	return &http.Transport{
		Protocols:              &protocols,
		DialContext:            dial,
		DialTLSContext:         dial,
		DisableCompression:     true,
		IdleConnTimeout:        http1.IdleTimeout,
		MaxResponseHeaderBytes: http1.MaxHeaderBytes,
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: h.pingAfter, PingTimeout: pingTimeout},
	}
}

func (h *http2Conns) closeIdle() {
	h.mu.Lock()
	transport := h.transport
	h.mu.Unlock()
	if transport != nil {
		transport.CloseIdleConnections()
	}
}
