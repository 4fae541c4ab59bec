// Package http1 makes round trips on HTTP/1.1 connections to a backend, and keeps
// the idle ones. net/http writes and parses all messages. Unlike an http.Transport,
// it lets the caller choose the connection, and tells whether a failed request was sent.
package http1

import (
	"bufio"
	"net"
	"sync"

	"sluice/proxy/wire"
)

// Protocol is the name of HTTP/1.1 in a TLS handshake.
const Protocol = "http/1.1"

// Conn is one connection to a backend, which one request at a time reserves.
type Conn struct {
	transport      net.Conn // socket, or TLS on top of it
	socket         *wire.Conn
	reader         *bufio.Reader
	hasLargeReader bool
	writer         *bufio.Writer // nil until a request is streamed
	current        progress
	descriptor     idleDescriptor

	reused bool
	// peeked is nil unless another goroutine waits for the next byte, and then gets the outcome.
	peeked chan error

	closing sync.Once
	closed  chan struct{}
	cause   error // as given to Abort
}

// NewConn takes over transport, which is socket or TLS on top of it. The
// connection is reserved for the caller's first request.
func NewConn(transport net.Conn, socket *wire.Conn) *Conn {
	c := &Conn{transport: transport, socket: socket, closed: make(chan struct{})}
	c.reader = takeReader(trackedIO{c})
	c.hasLargeReader = c.reader.Size() == largeReader
	return c
}

// endRoundTrip ends a request's use of the connection, and reports whether another may have it.
func (c *Conn) endRoundTrip() bool {
	if !c.current.reusable() || c.reader.Buffered() > 0 || c.current.budget != nil && !c.descriptor.take(c.current.budget) {
		return false
	}
	c.current, c.reused = progress{}, true
	return c.expectSilence()
}

// discard closes a connection that its request is done with. If no goroutine can
// still use its reader, that serves the next connection.
func (c *Conn) discard() {
	c.Close()
	if c.current.bodyRead {
		c.recycleReader()
	}
}

// Buffered returns how many bytes of the response can be read without a wait.
func (c *Conn) Buffered() int { return c.reader.Buffered() }

// AllChunksBuffered reports whether those bytes are a whole chunked body without trailers.
// It may be called only before the body is read.
func (c *Conn) AllChunksBuffered() bool { return isWholeChunkedBody(c.buffered()) }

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
		_ = c.transport.Close()
		c.uncountReader()
	})
	c.descriptor.release()
}
