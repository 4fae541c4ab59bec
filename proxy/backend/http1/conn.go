// Package http1 makes round trips on HTTP/1.1 connections to a backend, and keeps
// the idle ones. net/http writes and parses all messages. Unlike an http.Transport,
// it lets the caller choose the connection, and tells whether a failed request was sent.
package http1

import (
	"net"
	"sync"
	"sync/atomic"

	"sluice/proxy/wire"
)

// Protocol is the name of HTTP/1.1 in a TLS handshake.
const Protocol = "http/1.1"

// The states of a Conn.
const (
	reserved = iota // a request awaits its response
	received        // something has arrived since
	idle            // the response is over, and nothing has followed it
)

// Conn is one connection to a backend, which one request at a time reserves.
type Conn struct {
	transport  net.Conn // socket, or TLS on top of it
	socket     *wire.Conn
	*buffers   // the reader belongs to watch until a response begins, and then to the request
	current    progress
	descriptor idleDescriptor

	watched bool // from the end of the first round trip, which many connections do not outlive
	state   atomic.Int32
	ready   chan error // from watch: the connection has become idle, or a response has begun
	resume  chan bool  // to watch: true to go on, false to end

	closing sync.Once
	closed  chan struct{}
	cause   error // as given to Abort
}

// NewConn takes over transport, which is socket or TLS on top of it. The
// connection is reserved for the caller's first request.
func NewConn(transport net.Conn, socket *wire.Conn) *Conn {
	c := &Conn{transport: transport, socket: socket, ready: make(chan error, 1), resume: make(chan bool, 2), closed: make(chan struct{})}
	c.buffers = takeBuffers(trackedIO{c})
	return c
}

// watch waits for the first byte of each response. If the backend hangs up or
// sends anything between requests, it closes the connection: such bytes would pass
// for the next client's response. The connection counts as idle only once this
// read blocks, which proves that nothing is left in a buffer, in TLS or in the socket.
func (c *Conn) watch() {
	defer close(c.ready)
	becomeIdle := func() {
		c.state.Store(idle)
		c.ready <- nil
	}
	for {
		c.socket.ExpectSilence(becomeIdle)
		_, err := c.reader.Peek(1)
		if c.state.Swap(received) != reserved {
			c.Close()
			return
		}
		c.ready <- err
		if !<-c.resume {
			return
		}
	}
}

// awaitResponse returns when a response has begun, or cannot any more.
func (c *Conn) awaitResponse() error {
	if c.watched {
		return <-c.ready
	}
	_, err := c.reader.Peek(1)
	c.state.Store(received)
	return err
}

// reserve claims an idle connection, unless something has arrived. It asks the
// socket too, because in a busy process watch may not have woken to that yet.
// On Windows only what has been read counts. HTTP gives no way to tell bytes
// that arrive later from the next request's response.
func (c *Conn) reserve() bool {
	c.descriptor.release()
	<-c.ready
	return c.state.Load() == idle && c.socket.Silent() && c.state.CompareAndSwap(idle, reserved)
}

// endRoundTrip ends a request's use of the connection, and reports whether another may have it.
func (c *Conn) endRoundTrip() bool {
	if !c.current.reusable() || c.current.budget != nil && !c.descriptor.take(c.current.budget) {
		return false
	}
	c.current = progress{}
	if c.watched {
		c.resume <- true
	} else {
		c.watched = true
		go c.watch()
	}
	return true
}

// discard closes a connection that its request is done with. If no goroutine can
// still use its buffers, they serve the next connection.
func (c *Conn) discard() {
	c.Close()
	if !c.watched && c.current.bodyRead && c.current.writerDone == nil {
		c.recycleBuffers()
	}
}

// Socket returns the connection beneath any TLS.
func (c *Conn) Socket() *wire.Conn { return c.socket }

// CloseWriteAndWait tells the backend that no more of the request will come. If
// that succeeds, it waits until the connection is closed on this side.
func (c *Conn) CloseWriteAndWait() {
	if c.transport.(interface{ CloseWrite() error }).CloseWrite() == nil {
		<-c.closed
	}
}

// Close closes the connection, which fails whatever is under way on it.
func (c *Conn) Close() { c.Abort(nil) }

// Abort is Close with the error that a RoundTrip under way shall return.
func (c *Conn) Abort(cause error) {
	c.closing.Do(func() {
		c.cause = cause
		close(c.closed)
		c.resume <- false
		_ = c.transport.Close()
		c.uncountBuffers()
	})
	c.descriptor.release()
}
