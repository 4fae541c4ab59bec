package backend

import (
	"bytes"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"

	"sluice/proxy/wire"
)

const (
	// continueTimeout is how long a backend gets to answer Expect: 100-continue.
	// Old ones ignore it and wait for the body.
	continueTimeout = time.Second
	// maxReadAhead is the largest body that is read before its request queues.
	maxReadAhead = 64 << 10
)

// upload is a request body on its way to a backend. It is read on
// another goroutine, perhaps still after the call has ended. The methods that a
// call uses also work on nil, which stands for nothing to stream.
type upload struct {
	body              io.Reader
	size              int64
	started, complete atomic.Bool
	// proceed is nil unless the client waits for a 100. It gets true when the
	// backend sends one, and is closed when the call ends.
	proceed chan bool

	mu   sync.Mutex // also orders the 1xx responses
	call *call      // nil once the wait for the response's headers is over
	err  error
}

func newUpload(c *call) *upload {
	r := c.in
	u := &upload{body: r.Body, size: r.ContentLength, call: c}
	if r.ProtoAtLeast(1, 1) && httpguts.HeaderValuesContainsToken(r.Header["Expect"], "100-continue") {
		u.proceed = make(chan bool, 1)
	}
	return u
}

// readAhead applies read to a body of at most the given size. If that yields all
// of it, the call goes on with the body in memory and has no upload to attend to.
func (c *call) readAhead(most int64, read func(io.Reader, []byte) (int, error)) error {
	u := c.upload
	if u == nil || u.size < 0 || u.size > most || u.proceed != nil || c.in.Trailer != nil || wire.IsGRPC(c.in) {
		return nil
	}
	body := make([]byte, u.size)
	n, err := read(u.body, body)
	switch {
	case n == len(body):
		c.body, c.upload = body, nil
	case err != nil:
		return uploadError{err}
	default:
		u.body = io.MultiReader(bytes.NewReader(body[:n]), u.body)
	}
	return nil
}

func (u *upload) Read(p []byte) (int, error) {
	if !u.started.Swap(true) && u.proceed != nil && !u.awaitContinue() {
		return 0, http.ErrBodyReadAfterClose
	}
	u.whileWaiting((*call).awaitClient)
	n, err := u.body.Read(p)
	if err != nil && err != io.EOF {
		u.fail(err)
		return n, err
	}
	if err == io.EOF {
		u.complete.Store(true)
	}
	u.whileWaiting(func(c *call) {
		switch {
		case c.conn != nil: // HTTP/1.1 watches its own writes, and then calls Close
		case err == io.EOF:
			c.watchdog.Arm(c.settings.Timeout, nil)
		default:
			c.watchdog.Arm(c.settings.stallTimeout(), nil)
		}
	})
	return n, err
}

// awaitClient comes before each read of the upload.
func (c *call) awaitClient() {
	c.watchdog.Disarm() // the client's time is not the backend's
	if c.conn != nil && wire.IsGRPC(c.in) {
		// The listener lets gRPC be silent, but to an HTTP/1.1 backend this is a plain upload.
		_ = http.NewResponseController(c.out).SetReadDeadline(time.Now().Add(wire.StallTimeout))
	}
}

// Close starts the backend's timeout once the body is written. The body stays
// open for another attempt: net/http closes it in the end.
func (u *upload) Close() error {
	if u.complete.Load() {
		u.whileWaiting(func(c *call) { c.watchdog.Arm(c.settings.Timeout, nil) })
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
	u.whileWaiting(func(c *call) { c.writeInterim(http.StatusContinue, nil) })
	return true
}

// fail records that the client broke off. The backend may be at work on the
// part that it has, so under a cap the slot is held until it answers or hangs up.
func (u *upload) fail(err error) {
	var backend *conn
	u.whileWaiting(func(c *call) {
		u.err = uploadError{err}
		if c.settings.MaxInFlight > 0 {
			backend = c.conn
			c.watchdog.Arm(c.settings.Timeout, nil)
		}
	})
	if backend != nil && backend.endRequest() == nil {
		<-backend.closed
	}
}

// whileWaiting runs f, unless the call no longer waits for the response's headers.
func (u *upload) whileWaiting(f func(*call)) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.call != nil {
		f(u.call)
	}
}

// begun reports whether some of the body is spent, which rules out another attempt.
func (u *upload) begun() bool { return u != nil && u.started.Load() }

// detach keeps the upload from touching its call again, and returns the
// client's error if there has been one.
func (u *upload) detach() error {
	if u == nil {
		return nil
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.call = nil
	return u.err
}

func (u *upload) end() {
	_ = u.detach()
	if u != nil && u.proceed != nil {
		close(u.proceed)
	}
}

// closeIfUploading gives up on the client's connection if the answer goes out
// before the upload is in. net/http would otherwise hold the answer back and
// swallow the rest of the body.
func (c *call) closeIfUploading() {
	if c.upload != nil && !c.upload.complete.Load() && c.in.ProtoMajor == 1 {
		c.out.Header().Set("Connection", "close")
	}
}
