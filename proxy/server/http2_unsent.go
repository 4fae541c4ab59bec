package server

import (
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"sluice/proxy/wire"
)

// unsentCheckInterval is short, so that the timer does not keep closed connections in memory.
const unsentCheckInterval = time.Second

// unsentResponses are the HTTP/2 responses of one connection whose handlers have
// returned, but whose last bytes net/http has yet to send. It waits for flow control
// with no timeout, and the stream can no longer be reset from here, so a client
// that withholds its window loses the whole connection. Flushing in the handler
// would avoid that, but cost every response another write.
//
// net/http does not document that CloseNotify fires when an HTTP/2 stream ends.
// The tests in http2_test.go fail if it fires sooner, or not at all.
type unsentResponses struct {
	mu      sync.Mutex
	pending []unsentResponse // oldest first
	timer   *time.Timer      // nil when no check is due
}

type unsentResponse struct {
	streamEnded <-chan bool
	since       time.Time
}

// sent reports true once only, since the channel delivers a single value.
func (r unsentResponse) sent() bool {
	select {
	case <-r.streamEnded:
		return true
	default:
		return false
	}
}

// watch closes conn unless the stream of w ends within wire.StallTimeout.
func (u *unsentResponses) watch(w http.ResponseWriter, conn io.Closer) {
	ended := w.(http.CloseNotifier).CloseNotify() //nolint:staticcheck // the request's context ends with its handler
	u.mu.Lock()
	defer u.mu.Unlock()
	u.pending = append(slices.DeleteFunc(u.pending, unsentResponse.sent), unsentResponse{ended, time.Now()})
	if u.timer == nil {
		u.timer = time.AfterFunc(unsentCheckInterval, func() { u.check(conn) })
	}
}

func (u *unsentResponses) check(conn io.Closer) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.pending = slices.DeleteFunc(u.pending, unsentResponse.sent)
	switch {
	case len(u.pending) == 0:
		u.timer = nil
	case time.Since(u.pending[0].since) < wire.StallTimeout:
		u.timer.Reset(unsentCheckInterval)
	default:
		_ = conn.Close()
	}
}
