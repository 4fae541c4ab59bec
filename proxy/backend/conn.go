package backend

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"sluice/proxy/wire"
)

const (
	http1 = "http/1.1"
	// readBuffer holds a few of the chunks in which backends commonly send a page.
	readBuffer = 16 << 10
)

// The states of a conn.
const (
	reserved = iota // a request awaits its response
	heard           // something has arrived since
	offered         // the response is over, and nothing has followed it
)

// conn is one HTTP/1.1 connection to a backend, which one request at a time reserves.
type conn struct {
	net.Conn // socket, or TLS on top of it
	socket   *wire.Conn
	reader   *bufio.Reader
	writer   *bufio.Writer
	trip

	// The reader is the listening goroutine's until a response begins, and then the request's.
	state  atomic.Int32
	turn   chan error // from the listener: the connection is on offer, or a response has begun
	resume chan bool  // to the listener: listen again, or end

	closing sync.Once
	closed  chan struct{}
	cause   error // why it was closed, if Sluice knows better than the socket
}

// open returns a new connection, reserved for one request.
func (e *endpoint) open(ctx context.Context) (*conn, error) {
	c := &conn{turn: make(chan error, 1), resume: make(chan bool, 2), closed: make(chan struct{})}
	var err error
	if c.Conn, c.socket, err = e.connect(ctx, http1); err != nil {
		return nil, err
	}
	c.reader, c.writer = bufio.NewReaderSize(c, readBuffer), bufio.NewWriter(c)
	go c.listen()
	return c, nil
}

// listen waits for the first byte of each response. If the backend hangs up or
// speaks out of turn, it closes the connection: such bytes would pass for the
// next client's response. A released connection is on offer once the read
// waits, so with nothing left over in a buffer, in TLS or in the socket.
func (c *conn) listen() {
	defer close(c.turn)
	offer := func() {
		c.state.Store(offered)
		c.turn <- nil
	}
	for {
		_, err := c.reader.Peek(1)
		if c.state.Swap(heard) != reserved {
			c.discard()
			return
		}
		c.turn <- err
		if !<-c.resume {
			return
		}
		c.socket.ExpectSilence(offer)
	}
}

// reserve claims a released connection, unless something has arrived. In a busy
// process the listener may not have woken to that yet.
func (c *conn) reserve() bool {
	<-c.turn
	return c.state.Load() == offered && c.socket.Silent() && c.state.CompareAndSwap(offered, reserved)
}

// release ends a request's use of the connection, and reports whether another may have it.
func (c *conn) release() bool {
	if !c.finished() {
		return false
	}
	c.trip = trip{}
	c.resume <- true
	return true
}

func (c *conn) Read(p []byte) (int, error) {
	if !c.inBody && c.received >= maxResponseBytes {
		c.fail(errLongHeaders) // the parser may blame the line that this cuts short
		return 0, errLongHeaders
	}
	n, err := c.Conn.Read(p)
	c.received += int64(n)
	return n, err
}

func (c *conn) Write(p []byte) (int, error) {
	if i := c.surplus; i > 0 {
		c.surplus = 0
		n, err := c.Write(slices.Concat(p[:i], p[i+1:]))
		return n + 1, err
	}
	n, err := c.Conn.Write(p)
	if n > 0 {
		c.sent = true
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		c.fail(errStalled)
	} else if err != nil {
		c.hungUp = true
	}
	return n, err
}

// ReadFrom spares net/http a new buffer for each upload.
func (c *conn) ReadFrom(r io.Reader) (int64, error) {
	var size int64
	if body, ok := r.(*io.LimitedReader); ok {
		size = body.N
	}
	buffer := getBuffer(size)
	defer putBuffer(buffer)
	return io.CopyBuffer(struct{ io.Writer }{c}, r, buffer)
}

// endRequest tells the backend that no more of the request will come.
func (c *conn) endRequest() error {
	return c.Conn.(interface{ CloseWrite() error }).CloseWrite()
}

func (c *conn) Close() error {
	c.discard()
	return nil
}

// discard closes the connection, which fails whatever is under way on it.
func (c *conn) discard() { c.fail(nil) }

func (c *conn) fail(cause error) {
	c.closing.Do(func() {
		c.cause = cause
		close(c.closed)
		c.resume <- false
		_ = c.Conn.Close()
	})
}
