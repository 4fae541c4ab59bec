package backend

import (
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"sluice/proxy/backend/http1"
	"sluice/proxy/backend/spool"
	"sluice/proxy/wire"
	"sluice/proxy/wire/copybuf"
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
	unwatch  func() bool   // nil unless the client is being watched
	drain    drain

	cameWhole bool        // the body came with the headers, and has no trailers
	complete  atomic.Bool // the backend has sent all of the body
	relayed   bool        // and httputil has taken it
	err       error       // why there is no more to read from the backend
	broken    bool        // by the backend
	abandoned atomic.Bool // by Sluice, which has no use for the rest
	// clientDropped is set when the client of a copied body is cut off.
	clientDropped atomic.Bool

	copyTo    io.Writer                 // nil unless the caller wants the body too
	hidden    []string                  // trailers
	readUntil atomic.Pointer[time.Time] // set once the client of a copied body has gone
	usage     Usage
	lastRead  time.Time     // zero except between two reads from the backend
	paused    time.Duration // between such reads, in all
}

// begin returns the body to relay. An endless one holds no slot.
func (d *download) begin(s *sender, header http.Header, endless bool) io.ReadCloser {
	d.sender, d.size, d.maxPause = s, s.response.ContentLength, s.settings.stallTimeout()
	if endless || wire.IsGRPC(s.request.in) && isGRPCResponse(header) {
		d.maxPause = math.MaxInt64
	} else {
		d.drain.enabled = s.settings.buffers()
	}
	if s.body == http.NoBody {
		d.finish()
	} else if d.cameWhole = d.hasArrived() || d.chunksHaveArrived(); !d.cameWhole {
		d.watchClient()
	}
	return d
}

// endIsKnown reports whether the body has a stated length or came whole.
func (d *download) endIsKnown() bool { return d.size >= 0 || d.cameWhole }

// hasArrived reports whether the rest of the body can be read without a wait.
func (d *download) hasArrived() bool {
	conn := d.sender.lease.conn
	return conn != nil && d.size >= 0 && int64(conn.Buffered()) >= d.size-d.usage.BodySize
}

// chunksHaveArrived is hasArrived for an unread chunked body. It is false if trailers are announced or follow.
func (d *download) chunksHaveArrived() bool {
	conn, from := d.sender.lease.conn, d.sender.response
	return conn != nil && len(from.TransferEncoding) > 0 && from.Trailer == nil && conn.AllChunksBuffered()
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

// finish notes that the backend has sent all of the body.
func (d *download) finish() {
	d.usage.Time, d.usage.Complete, d.err = d.backendTime(), true, io.EOF
	d.takeHidden(d.sender.response.Trailer)
	d.complete.Store(true)
	if s := d.sender; d.drain.enabled && s.response.StatusCode == http.StatusOK && 0 < d.usage.BodySize && d.usage.BodySize <= spool.DefaultBounds.Body.Memory {
		s.pool.targets.NoteSmall(s.request.Target)
	}
}

// readBackend frees the connection and the slot when the body ends, however slow the client.
func (d *download) readBackend(p []byte) (int, error) {
	if d.err != nil {
		return 0, d.err
	}
	s := d.sender
	d.endPause()
	n, err := d.readInTime(p)
	if d.usage.BodySize += int64(n); d.copyTo != nil {
		_, _ = d.copyTo.Write(p[:n]) // its failure would be no reason to fail the client
	}
	if err == nil {
		if d.lastRead = time.Now(); d.unwatch == nil {
			d.watchClient()
		}
		return n, nil
	}
	if err == io.EOF { //nolint:errorlint // a Reader returns it as it is
		d.finish()
	} else {
		d.noteBreak(err)
	}
	s.lease.release()
	s.slot.release()
	return n, err
}

func (d *download) readInTime(p []byte) (int, error) {
	s := d.sender
	if until := d.readUntil.Load(); until != nil && time.Until(*until) < 0 {
		return 0, errClientLeft
	}
	if !d.hasArrived() {
		s.lease.watchdog.Arm(d.maxPause, s.lease.socket())
		defer s.lease.watchdog.Disarm()
	}
	if d.givenUp() { // only now, so that a later abort finds the watchdog armed
		return 0, errAborted
	}
	return s.body.Read(p)
}

func (d *download) givenUp() bool { return d.abandoned.Load() || d.sender.request.abort.cause() != nil }

func (d *download) noteBreak(err error) {
	s := d.sender
	d.usage.Time, d.err = d.backendTime(), err
	if s.request.in.Context().Err() != nil || d.givenUp() || s.lease.evicted() || errors.Is(err, errClientLeft) {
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
	d.stopDrain()
	if d.copyTo != nil && d.err == nil { // the client has stopped taking the body
		d.readOn()
	}
	return d.sender.body.Close()
}

func (d *download) end() {
	if d.sender != nil && d.err == nil {
		d.usage.Time = d.backendTime()
	}
	d.sender = nil
	if d.unwatch != nil {
		d.unwatch()
	}
}

func (d *download) Get() []byte  { return copybuf.Get(d.size) }
func (d *download) Put(b []byte) { copybuf.Put(b) }
