package backend

import (
	"bytes"
	"errors"
	"io"
	"sync/atomic"

	"sluice/proxy/backend/spool"
	"sluice/proxy/wire/copybuf"
)

const (
	// smallBody is the size up to which a body usually comes with its headers.
	smallBody = 4 << 10
	// maxPlainBody is the largest upload that is read into a plain slice. The listener has
	// charged each request for more memory than that, so it takes none of the spool's.
	maxPlainBody = 32 << 10
)

// receiveBody reads what is to be read of an upload before it asks for a slot. The
// upload is unfit if the pool buffers bodies, but this one has to be streamed.
func (p *Pool) receiveBody(o *outgoing) (unfit bool, err error) {
	if o.upload == nil {
		return false, nil
	}
	settings, size := p.settings.Load(), o.in.ContentLength
	plain := size > 0 && o.in.Trailer == nil
	switch {
	case o.upload.grpc: // a mere claim to be gRPC must not earn a slot that is never taken away
		return settings.buffers() && !settings.speaksGRPC(), nil
	case !settings.buffers():
		if plain && size <= smallBody && o.upload.proceed == nil {
			err = o.readPlain(io.Reader.Read) // then it goes out in one write with the headers
		}
		return false, err
	case plain && size <= maxPlainBody:
		return false, o.readPlain(io.ReadFull)
	case !p.shared.bodies.Fits(size):
		return true, nil
	}
	p.startReadAhead(o)
	o.abort.setWake(func() { o.ahead.report(errAborted) })
	if err = <-o.ahead.outcome; errors.Is(err, errNoRoom) {
		return true, nil
	}
	return false, err
}

// buffers reports whether slow clients are kept from holding slots.
func (s *settings) buffers() bool { return s.MaxInFlight > 0 && !s.Unbuffered }

// readPlain applies read to a body of known length. If that yields all of it,
// the request goes on with the body in memory and has no upload.
func (o *outgoing) readPlain(read func(io.Reader, []byte) (int, error)) error {
	u, body := o.upload, make([]byte, o.in.ContentLength)
	n, err := read(u.body, body)
	switch {
	case n == len(body):
		o.body, o.upload = body, nil
	case err != nil:
		return uploadError{err}
	default:
		u.body = io.MultiReader(bytes.NewReader(body[:n]), u.body)
	}
	return nil
}

var (
	errNoRoom           = errors.New("the upload does not fit in a buffer")
	errReadAheadStopped = errors.New("the rest of the upload is still with the client")
)

// readAhead is an upload that another goroutine reads into a buffer, until the request has its slot.
type readAhead struct {
	source  io.Reader
	buffer  *spool.Buffer
	stopped atomic.Bool
	// outcome gets the first of these: nil at the body's end, errNoRoom, or why the body will not come.
	outcome chan error
}

// startReadAhead has net/http answer an Expect header, so the backend's 100 is not waited for.
func (p *Pool) startReadAhead(o *outgoing) {
	a := &readAhead{source: o.upload.body, outcome: make(chan error, 1)}
	a.buffer = p.newBuffer(o, -1, func() { a.report(errNoRoom) })
	o.ahead, o.upload.body, o.upload.proceed = a, a, nil
	o.waitContext()
	go func() {
		switch err := a.fill(); {
		case errors.Is(err, errReadAheadStopped):
		case err == io.EOF: //nolint:errorlint // a Reader returns it as it is
			a.report(nil)
		default:
			a.report(uploadError{err})
			o.endWait(uploadError{err})
		}
	}()
}

func (a *readAhead) fill() (err error) {
	defer func() { a.buffer.EndWrite(err) }()
	piece := copybuf.Get(0)
	defer copybuf.Put(piece)
	for !a.stopped.Load() {
		n, err := a.source.Read(piece)
		if _, closed := a.buffer.Write(piece[:n]); closed != nil {
			return closed
		}
		if err != nil {
			return err
		}
	}
	return errReadAheadStopped
}

func (a *readAhead) report(outcome error) {
	select {
	case a.outcome <- outcome:
	default:
	}
}

func (a *readAhead) Read(p []byte) (int, error) {
	n, err := a.buffer.Read(p)
	if errors.Is(err, errReadAheadStopped) {
		return a.source.Read(p)
	}
	return n, err
}

// newBuffer returns a buffer for a body of o or of its response.
func (p *Pool) newBuffer(o *outgoing, length int64, onFull func()) *spool.Buffer {
	network := spool.Network{Prefix: o.Turn.Network}
	if !network.Prefix.IsValid() {
		network.Name = o.Turn.Name
	}
	return p.shared.bodies.NewBuffer(spool.Options{Context: o.in.Context(), Network: network, Length: length, OnFull: onFull})
}

// startUpload readies the upload of a request that has got its slot.
func (s *sender) startUpload(unfit bool) {
	o := &s.request
	if o.ahead != nil {
		o.ahead.stopped.Store(true)
	}
	if unfit {
		o.upload.transfer = s.slot.watch(&s.pool.transfers, func() { s.abort(errCutOff) })
		o.upload.transfer.Stream()
	}
	o.abort.setWake(o.upload.interrupt)
}
