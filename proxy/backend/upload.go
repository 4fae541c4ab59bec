package backend

import (
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"

	"sluice/proxy/backend/http1"
	"sluice/proxy/backend/slow"
	"sluice/proxy/wire"
)

// continueTimeout is how long a backend gets to answer Expect: 100-continue.
// Old ones ignore it and wait for the body.
const continueTimeout = time.Second

// upload is a request body that is streamed to a backend. It is read on another
// goroutine, perhaps still after the request has ended. The methods attach, begun,
// detach, clientTime and end also work on nil, which stands for nothing to stream.
type upload struct {
	body              io.Reader
	client            http.ResponseWriter
	grpc              bool
	settings          *settings
	abort             *abortState
	transfer          *slow.Transfer // nil unless the upload did not fit in a buffer
	started, complete atomic.Bool
	// proceed is nil unless the client waits for a 100. It gets true when the
	// backend sends one, and is closed when the request ends.
	proceed chan bool

	mu    sync.Mutex // also orders the 1xx responses
	lease *lease     // nil except during the wait for the response's headers
	err   error
	// waited is the time spent on reading from the client. It becomes excused at the body's end.
	waited, excused time.Duration
}

func newUpload(w http.ResponseWriter, r *http.Request, abort *abortState) *upload {
	u := &upload{body: r.Body, abort: abort, client: w, grpc: wire.IsGRPC(r)}
	if r.ProtoAtLeast(1, 1) && httpguts.HeaderValuesContainsToken(r.Header["Expect"], "100-continue") {
		u.proceed = make(chan bool, 1)
	}
	return u
}

// attach lets the upload steer the timeouts of l. It comes before the first Read.
func (u *upload) attach(l *lease, s *settings) {
	if u != nil {
		u.lease, u.settings = l, s
	}
}

func (u *upload) Read(p []byte) (int, error) {
	if !u.started.Swap(true) && u.proceed != nil && !u.awaitContinue() {
		return 0, http.ErrBodyReadAfterClose
	}
	u.ifAttached(u.beforeRead)
	start := time.Now()
	n, err := u.readClient(p)
	ended := err == io.EOF //nolint:errorlint // a Reader returns it as it is
	if err != nil && !ended {
		u.fail(err)
		return n, err
	}
	if ended {
		u.complete.Store(true)
	}
	u.ifAttached(func(l *lease) {
		if u.waited += time.Since(start); ended {
			u.excused = u.waited
		}
		switch {
		case l.conn != nil: // HTTP/1.1 watches its own writes, and then calls Close
		case ended:
			l.watchdog.Arm(u.settings.Timeout, nil)
		default:
			l.watchdog.Arm(u.settings.stallTimeout(), nil)
		}
	})
	return n, err
}

func (u *upload) readClient(p []byte) (int, error) {
	if err := u.abort.cause(); err != nil {
		return 0, err
	}
	u.transfer.StartWait()
	n, err := u.body.Read(p)
	if u.transfer.EndWait(n); err != nil {
		u.transfer.Done()
	}
	return n, err
}

// clientTime is how long the backend waited for the client, once the upload is detached. It is 0
// if the answer came before the body's end, which shows that the backend did not wait.
func (u *upload) clientTime() time.Duration {
	if u == nil {
		return 0
	}
	return u.excused
}

// interrupt breaks the connection of an aborted upload. One that has not begun fails at its first Read.
func (u *upload) interrupt() {
	if u.begun() {
		u.ifAttached((*lease).interrupt)
	}
}

func (u *upload) beforeRead(l *lease) {
	l.watchdog.Disarm() // time spent waiting for the client does not count against the backend
	if l.conn != nil && u.grpc {
		// The listener lets gRPC be silent, but to an HTTP/1.1 backend this is a plain upload.
		_ = http.NewResponseController(u.client).SetReadDeadline(time.Now().Add(wire.StallTimeout))
	}
}

// Close starts the backend's timeout once the body is written. The body stays
// open for another attempt: net/http closes it in the end.
func (u *upload) Close() error {
	if u.complete.Load() {
		u.ifAttached(func(l *lease) { l.watchdog.Arm(u.settings.Timeout, nil) })
	}
	return nil
}

// awaitContinue asks the client for its body unless the backend refuses first.
func (u *upload) awaitContinue() bool {
	select {
	case proceed := <-u.proceed:
		if !proceed {
			return false
		}
	case <-time.After(continueTimeout):
	}
	u.ifAttached(func(*lease) { writeInterim(u.client, http.StatusContinue, nil) })
	return true
}

// fail records that the client broke off. The backend may be at work on the
// part that it has, so under a cap the slot is held until it answers or hangs up.
func (u *upload) fail(err error) {
	var conn *http1.Conn
	u.ifAttached(func(l *lease) {
		u.err = uploadError{err}
		if u.settings.MaxInFlight > 0 {
			conn = l.conn
			l.watchdog.Arm(u.settings.Timeout, nil)
		}
	})
	if conn != nil {
		conn.CloseWriteAndWait()
	}
}

// ifAttached runs f, unless the wait for the response's headers is over.
func (u *upload) ifAttached(f func(*lease)) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.lease != nil {
		f(u.lease)
	}
}

// begun reports whether some of the body is spent, which rules out another attempt.
func (u *upload) begun() bool { return u != nil && u.started.Load() }

// detach keeps the upload from touching the lease and the ResponseWriter again,
// and returns the client's error if there has been one.
func (u *upload) detach() error {
	if u == nil {
		return nil
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.lease = nil
	return u.err
}

func (u *upload) end() {
	_ = u.detach()
	if u != nil && u.proceed != nil {
		close(u.proceed)
	}
}
