package server

import (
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
	cost        int64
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

// watch charges cost to c until the stream of w ends, and closes c unless that
// happens within wire.StallTimeout.
func (u *unsentResponses) watch(c *conn, w http.ResponseWriter, cost int64) {
	ended := w.(http.CloseNotifier).CloseNotify() //nolint:staticcheck // the request's context ends with its handler
	u.mu.Lock()
	freed := u.removeSent()
	u.pending = append(u.pending, unsentResponse{ended, time.Now(), cost})
	if u.timer == nil {
		u.timer = time.AfterFunc(unsentCheckInterval, func() { u.check(c) })
	}
	u.mu.Unlock()
	c.account.Add(memory(cost - freed))
}

func (u *unsentResponses) check(c *conn) {
	u.mu.Lock()
	defer u.mu.Unlock()
	c.account.Add(memory(-u.removeSent()))
	switch {
	case len(u.pending) == 0 || c.client.Lifetime.Err() != nil:
		u.timer = nil
	case time.Since(u.pending[0].since) < wire.StallTimeout:
		u.timer.Reset(unsentCheckInterval)
	default:
		_ = c.Close()
	}
}

// removeSent returns the cost of the responses that it removed.
func (u *unsentResponses) removeSent() (freed int64) {
	u.pending = slices.DeleteFunc(u.pending, func(r unsentResponse) bool {
		sent := r.sent()
		if sent {
			freed += r.cost
		}
		return sent
	})
	return freed
}
