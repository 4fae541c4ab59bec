package backend

import (
	"io"
	"net/http"
	"sync"
	"time"

	"sluice/proxy/backend/slow"
	"sluice/proxy/backend/spool"
	"sluice/proxy/wire/copybuf"
)

const (
	// drainAfter is how long a client may take over one piece of a response before the
	// rest is taken from the backend without it. Most responses never get that far,
	// and so need no second goroutine and no buffer.
	drainAfter = 10 * time.Millisecond
	// maxPiece is small enough that a client at slow.MinRate is seen to make progress.
	maxPiece = 64 << 10
)

// drain reads a response into a buffer once its client has fallen behind.
type drain struct {
	enabled bool
	timer   *time.Timer // runs while the client is taking a piece
	armed   bool
	buffer  *spool.Buffer // nil until the drain has taken over
	started chan *spool.Buffer
	running sync.WaitGroup
}

// armDrain is called when a piece goes to the client, and more is to come.
func (d *download) armDrain() {
	dr := &d.drain
	dr.armed = true
	if dr.timer != nil {
		dr.timer.Reset(drainAfter)
		return
	}
	dr.started = make(chan *spool.Buffer, 1)
	dr.timer = time.AfterFunc(drainAfter, d.runDrain)
}

// tookOver stops the timer, and reports whether it is too late for that. From then
// on the drain's goroutine alone reads from the backend.
func (dr *drain) tookOver() bool {
	if dr.armed && !dr.timer.Stop() {
		dr.buffer = <-dr.started
	}
	dr.armed = false
	return dr.buffer != nil
}

func (d *download) runDrain() {
	d.drain.running.Add(1)
	defer d.drain.running.Done()
	s := d.sender
	transfer := s.slot.watch(&s.pool.transfers, func() { d.cutOff(s) })
	buffer := s.pool.newBuffer(&s.request, d.size-d.usage.BodySize, transfer.Stream)
	d.drain.started <- buffer

	piece := copybuf.Get(0)
	defer copybuf.Put(piece)
	onDiskFrom, marked := d.usage.BodySize+spool.DefaultBounds.Body.Memory, false
	for {
		n, err := d.readBackend(piece)
		if !marked && d.usage.BodySize > onDiskFrom && s.pool.load().Waiting > 0 {
			marked = true
			s.pool.targets.Mark(s.request.Target, slow.Large)
		}
		transfer.StartWait()
		if _, closed := buffer.Write(piece[:n]); closed != nil {
			transfer.Done()
			return
		}
		if transfer.EndWait(n); err != nil {
			buffer.EndWrite(err)
			return
		}
	}
}

// cutOff drops a slow client. A body that is metered is still read to its end, which
// without the client goes at the backend's pace.
func (d *download) cutOff(s *sender) {
	s.pool.targets.Mark(s.request.Target, slow.Unfit)
	if d.copyTo == nil {
		s.abort(errCutOff)
		return
	}
	d.clientDropped.Store(true)
	s.request.interruptClient()
}

// stopDrain frees the buffer and waits until the drain, if there is one, has let go of the backend.
func (d *download) stopDrain() {
	if !d.drain.tookOver() {
		return
	}
	d.drain.buffer.Close()
	if d.copyTo == nil {
		d.abandoned.Store(true)
		d.sender.lease.watchdog.Expire()
	}
	d.drain.running.Wait()
}

// Read returns the next piece for the client.
func (d *download) Read(p []byte) (n int, err error) {
	switch {
	case d.relayed:
		return 0, io.EOF
	case d.sender == nil:
		return 0, http.ErrBodyReadAfterClose
	case d.clientDropped.Load() || d.sender.request.abort.cause() != nil:
		return 0, errAborted
	case !d.drain.enabled:
		n, err = d.readBackend(p)
	case d.drain.tookOver():
		n, err = d.drain.buffer.Read(p)
	default:
		if n, err = d.readBackend(p[:min(len(p), maxPiece)]); err == nil {
			d.armDrain()
		}
	}
	d.relayed = err == io.EOF //nolint:errorlint // a Reader returns it as it is
	return n, err
}
