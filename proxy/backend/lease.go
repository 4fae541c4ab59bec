package backend

import (
	"context"
	"net/http"
	"sync/atomic"

	"sluice/proxy/backend/http1"
	"sluice/proxy/wire"
)

// lease is a request's use of an HTTP/1.1 connection or an HTTP/2 stream, with
// the timeout on each wait for the backend.
type lease struct {
	conn     *http1.Conn
	returnTo *http1.IdleConns   // where conn goes afterwards
	cancel   context.CancelFunc // resets the HTTP/2 stream

	watchdog wire.Watchdog
	timedOut atomic.Bool
	client   *wire.Client // nil unless its eviction ends the waits
}

// interrupt ends a wait for the backend that has taken too long.
func (l *lease) interrupt() {
	l.timedOut.Store(true)
	if l.conn != nil {
		l.conn.Close()
	} else {
		l.cancel()
	}
}

// allowEviction lets the connection budget end the waits, which outlast a client that hangs up. It is
// for a request without a slot. A cap bounds the others, and must count them while the backend works.
func (l *lease) allowEviction(r *http.Request) {
	if l.client == nil {
		if l.client = wire.ClientOf(r); l.client != nil {
			l.client.AddWait(&l.watchdog)
		}
	}
}

func (l *lease) evicted() bool { return l.client != nil && l.client.Evicted() }

// end is release for a request that is over.
func (l *lease) end() {
	if l.release(); l.client != nil {
		l.client.RemoveWait(&l.watchdog)
	}
}

// socket is nil for HTTP/2, whose socket also carries other requests.
func (l *lease) socket() *wire.Conn {
	if l.conn == nil {
		return nil
	}
	return l.conn.Socket()
}

// release gives up the connection or stream, if there is one.
func (l *lease) release() {
	l.watchdog.Disarm()
	if l.conn != nil {
		l.returnTo.Put(l.conn)
		l.conn = nil
	}
	if l.cancel != nil {
		l.cancel()
		l.cancel = nil
	}
}
