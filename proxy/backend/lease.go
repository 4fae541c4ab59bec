package backend

import (
	"context"
	"sync/atomic"
	"time"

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

// interruptFromNowOn ends the present wait for the backend, and any later one. Any goroutine may call it.
func (l *lease) interruptFromNowOn() { l.watchdog.Shorten(time.Nanosecond) }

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
