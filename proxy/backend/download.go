package backend

import (
	"context"
	"io"
	"math"
	"net/http"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"sluice/proxy/backend/copybuf"
	"sluice/proxy/backend/http1"
	"sluice/proxy/wire"
)

// clientGoneGrace is how long a response may pause once its client seems gone.
// Some clients close their sending side and go on reading, which looks the same.
const clientGoneGrace = 250 * time.Millisecond

// download reads a response's body from the backend, and frees the connection and
// the slot at its end. It is also httputil's source of a buffer for that body.
type download struct {
	sender   *sender       // nil once the request has ended
	size     int64         // -1 if unknown
	maxPause time.Duration // within the body
	complete atomic.Bool
	broken   bool        // by the backend
	unwatch  func() bool // nil unless the client is being watched

	copyTo    io.Writer                 // nil unless the caller wants the body too
	hidden    []string                  // trailers
	readUntil atomic.Pointer[time.Time] // set once the client of a copied body has gone
	usage     Usage
}

// begin returns the body to relay.
func (d *download) begin(s *sender, mayBeSilent bool) io.ReadCloser {
	d.sender, d.size, d.maxPause = s, s.response.ContentLength, s.settings.stallTimeout()
	if mayBeSilent {
		d.maxPause = math.MaxInt64
	}
	if s.body == http.NoBody {
		d.finish()
	} else if d.size < 0 || d.size > smallBody {
		d.watchClient()
	}
	return d
}

func (d *download) watchClient() {
	watchdog := &d.sender.lease.watchdog
	d.unwatch = context.AfterFunc(d.sender.request.in.Context(), func() {
		if d.copyTo == nil {
			watchdog.Shorten(clientGoneGrace)
			return
		}
		d.startReadingOn()
		watchdog.Shorten(wire.StallTimeout)
	})
}

func (d *download) startReadingOn() { d.readUntil.CompareAndSwap(nil, new(time.Now().Add(readOnFor))) }

// finish notes that the backend has sent all of the body.
func (d *download) finish() {
	d.usage.Time, d.usage.Complete = time.Since(d.sender.started), true
	d.takeHidden(d.sender.response.Trailer)
	d.complete.Store(true)
}

func (d *download) Read(p []byte) (int, error) {
	s := d.sender
	switch {
	case d.complete.Load():
		return 0, io.EOF
	case s == nil:
		return 0, http.ErrBodyReadAfterClose
	}
	if until := d.readUntil.Load(); until != nil && time.Until(*until) < 0 {
		return 0, errClientLeft
	}
	s.lease.watchdog.Arm(d.maxPause, s.lease.socket())
	n, err := s.body.Read(p)
	s.lease.watchdog.Disarm()
	if d.usage.BodySize += int64(n); d.copyTo != nil {
		_, _ = d.copyTo.Write(p[:n]) // its failure would be no reason to fail the client
	}
	switch {
	case err == io.EOF: // the backend is done, however slow the client
		d.finish()
		s.lease.release()
		s.slot.release()
	case err != nil:
		d.noteBreak(err)
	case d.unwatch == nil:
		d.watchClient()
	}
	return n, err
}

func (d *download) noteBreak(err error) {
	s := d.sender
	if s.request.in.Context().Err() != nil {
		return
	}
	if s.lease.timedOut.Load() {
		err = http1.ErrStalled
	}
	s.lastTried().log.Warn("backend's response broke off", zap.Error(err))
	d.broken = true
}

func (d *download) Close() error {
	if d.sender == nil {
		return nil
	}
	if d.copyTo != nil && !d.broken && !d.complete.Load() { // the client has stopped taking the body
		d.startReadingOn()
		d.maxPause = min(d.maxPause, wire.StallTimeout)
		_, _ = io.Copy(io.Discard, d) // Usage tells whether it came to its end
	}
	return d.sender.body.Close()
}

func (d *download) end() {
	if s := d.sender; s != nil && !d.complete.Load() {
		d.usage.Time = time.Since(s.started)
	}
	d.sender = nil
	if d.unwatch != nil {
		d.unwatch()
	}
}

func (d *download) Get() []byte  { return copybuf.Get(d.size) }
func (d *download) Put(b []byte) { copybuf.Put(b) }
