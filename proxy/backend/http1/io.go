package http1

import (
	"errors"
	"io"
	"slices"

	"sluice/proxy/wire/copybuf"
)

// MaxHeaderBytes bounds the headers of a response, with those of its 1xx responses.
const MaxHeaderBytes = 1 << 20

// Why a round trip was given up.
var (
	ErrStalled     = errors.New("the backend stalled")
	ErrLongHeaders = errors.New("the response's headers exceed 1 MiB")
)

// trackedIO reads and writes a connection, and records the progress of its round trip.
type trackedIO struct{ conn *Conn }

func (t trackedIO) Read(p []byte) (int, error) {
	c := t.conn
	if unread := c.current.unread; len(unread) > 0 {
		n := copy(p, unread)
		c.current.unread = unread[n:]
		return n, nil
	}
	if !c.current.inBody && c.current.received >= MaxHeaderBytes {
		c.Abort(ErrLongHeaders) // the parser may blame the line that this cuts short
		return 0, ErrLongHeaders
	}
	n, err := c.transport.Read(p)
	c.current.received += int64(n)
	return n, err
}

func (t trackedIO) Write(p []byte) (int, error) {
	c := t.conn
	if i := c.current.colonAt; i > 0 {
		c.current.colonAt = 0
		n, err := t.Write(slices.Concat(p[:i], p[i+1:]))
		return n + 1, err
	}
	n, err := c.transport.Write(p)
	if n > 0 {
		c.current.sent = true
	}
	c.current.writeErr = err
	return n, err
}

// ReadFrom spares net/http a new buffer for each upload.
func (t trackedIO) ReadFrom(r io.Reader) (int64, error) {
	var size int64
	if body, ok := r.(*io.LimitedReader); ok {
		size = body.N
	}
	buffer := copybuf.Get(size)
	defer copybuf.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{t}, r, buffer)
}

// body is the body of one response. At its end it lets go of the connection, which
// may then serve another client.
type body struct {
	source io.Reader
	conn   *Conn // nil after the end
}

func (b *body) Read(p []byte) (int, error) {
	if b.conn == nil {
		return 0, io.EOF
	}
	n, err := b.source.Read(p)
	if err == io.EOF {
		b.conn.current.bodyRead = true
		*b = body{}
	}
	return n, err
}

// Close does nothing, where net/http would read all the rest. IdleConns.Put
// closes a connection whose response is unfinished.
func (*body) Close() error { return nil }

// tunnel is the body of a 101 response. It starts with the bytes that came with the headers.
type tunnel struct{ conn *Conn }

func (t tunnel) Read(p []byte) (int, error)  { return t.conn.reader.Read(p) }
func (t tunnel) Write(p []byte) (int, error) { return trackedIO(t).Write(p) }

func (t tunnel) Close() error {
	t.conn.Close()
	return nil
}
