package server

import (
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"sluice/proxy/wire"
)

// These bound how long the rest of a body is read and discarded once the request
// has been answered. HTTP/2's is short because a client that has stopped sending
// may wait that long for the end of the response.
const (
	http1DiscardTimeout = 5 * time.Second
	http2DiscardTimeout = 250 * time.Millisecond
)

// requestBody is a body whose Read fails with os.ErrDeadlineExceeded when the
// client stalls. Another goroutine may read it, even after the handler has returned.
type requestBody struct {
	io.ReadCloser
	control  *http.ResponseController
	socket   *wire.Conn // nil for HTTP/2, where other streams move bytes too
	watchdog wire.Watchdog
	complete atomic.Bool // it has been read to its end

	reading sync.Mutex // held during a Read
	stopped atomic.Bool
}

func newRequestBody(w http.ResponseWriter, body io.ReadCloser, socket *wire.Conn) *requestBody {
	b := &requestBody{ReadCloser: body, control: http.NewResponseController(w), socket: socket}
	b.watchdog.Interrupt = b.interrupt
	return b
}

func (b *requestBody) interrupt() { _ = b.control.SetReadDeadline(pastDeadline) }

func (b *requestBody) Read(p []byte) (int, error) {
	if b.complete.Load() {
		return 0, io.EOF
	}
	b.reading.Lock()
	defer b.reading.Unlock()
	if b.stopped.Load() {
		return 0, http.ErrBodyReadAfterClose
	}
	b.watchdog.Arm(wire.StallTimeout, b.socket)
	n, err := b.ReadCloser.Read(p)
	b.watchdog.Disarm()
	b.complete.Store(err == io.EOF)
	return n, err
}

// discardRest gives an HTTP/2 client time to read its answer and end its body.
// net/http resets a stream that is still open, and then some clients drop the answer.
func (b *requestBody) discardRest() {
	_ = b.control.SetReadDeadline(time.Now().Add(http2DiscardTimeout))
	_, _ = io.Copy(io.Discard, b)
}

// stopReading ends a Read in progress and refuses later ones, as net/http requires
// of a handler that returns. net/http then reads the rest of an HTTP/1 body, and
// the deadline set here keeps a silent client from making it wait for ever.
// TestUnreadUploadDoesNotHoldTheConnection fails if net/http stops honouring it.
func (b *requestBody) stopReading() {
	if b.complete.Load() {
		return
	}
	b.stopped.Store(true)
	if !b.reading.TryLock() {
		b.interrupt()
		b.reading.Lock()
	}
	defer b.reading.Unlock()
	if b.socket != nil {
		_ = b.control.SetReadDeadline(time.Now().Add(http1DiscardTimeout))
	}
}
