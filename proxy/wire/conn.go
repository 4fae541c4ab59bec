// Package wire holds what the listener and the backend pools both need from a
// connection: telling a slow transfer from a stalled one, and knowing how long
// a client's connection lives.
package wire

import (
	"errors"
	"io"
	"net"
	"os"
	"sync/atomic"
	"time"

	"sluice/internal/nonblock"
)

// StallTimeout is how long a transfer may go without moving a byte.
const StallTimeout = time.Minute

// writeRetry is how often a blocked write is tried again. The kernel reports a
// socket as writable only once much of its buffer is free, so waiting for that
// would take a slow reader for a stalled one.
const writeRetry = 2 * time.Second

// keepAliveAfter is the age at which TCP starts to check that the peer is there. Turning
// that on takes four system calls, which most connections need not live to pay for.
const keepAliveAfter = 15 * time.Second

// Conn is a connection whose writes fail with os.ErrDeadlineExceeded when they
// stall, and which knows when it last moved a byte.
type Conn struct {
	net.Conn
	stream io.ReadWriter // reads and writes Conn
	opened time.Time
	// These three are durations. The moments count from opened.
	moved, writeBy, stall atomic.Int64

	keepAlive *time.Timer // nil unless the connection is TCP
}

// NewConn takes over the write deadline of c, and its TCP keep-alive, which whoever opens c should leave off.
func NewConn(c net.Conn) *Conn {
	conn := &Conn{Conn: c, stream: nonblock.Over(c), opened: time.Now()}
	if tcp, ok := c.(*net.TCPConn); ok {
		conn.keepAlive = time.AfterFunc(keepAliveAfter, func() { _ = tcp.SetKeepAliveConfig(net.KeepAliveConfig{Enable: true}) })
	}
	conn.SetStallTimeout(StallTimeout)
	_ = c.SetWriteDeadline(conn.opened.Add(writeRetry)) // a broken c fails on use
	return conn
}

// SetStallTimeout replaces StallTimeout for this connection's writes.
func (c *Conn) SetStallTimeout(d time.Duration) { c.stall.Store(int64(d)) }

// Quiet is the time since a byte was last read or written.
func (c *Conn) Quiet() time.Duration { return time.Duration(c.age() - c.moved.Load()) }

// Age is the time since the connection was opened.
func (c *Conn) Age() time.Duration { return time.Since(c.opened) }

func (c *Conn) age() int64 { return int64(c.Age()) }

// Nonblocking returns the socket that can tell whether anything has arrived. It is nil if there is none, as on Windows.
func (c *Conn) Nonblocking() *nonblock.Socket {
	socket, _ := c.stream.(*nonblock.Socket)
	return socket
}

func (c *Conn) Read(p []byte) (int, error) {
	n, err := c.stream.Read(p)
	if n > 0 {
		c.moved.Store(c.age())
	}
	return n, err
}

// Write renews the socket's deadline only after it has passed, so most writes
// touch no timer.
func (c *Conn) Write(p []byte) (written int, err error) {
	blockedSince := int64(-1)
	for {
		n, err := c.stream.Write(p[written:])
		written += n
		now := c.age()
		if n > 0 {
			c.moved.Store(now)
		}
		if err == nil || !errors.Is(err, os.ErrDeadlineExceeded) {
			return written, err
		}
		if n > 0 || blockedSince < 0 {
			blockedSince = now
		}
		if by := c.writeBy.Load(); now-blockedSince >= c.stall.Load() || by != 0 && now >= by {
			return written, err
		}
		if err := c.Conn.SetWriteDeadline(time.Now().Add(writeRetry)); err != nil {
			return written, err
		}
	}
}

// SetWriteDeadline bounds blocked writes, which notice within writeRetry, or at once if t has passed.
func (c *Conn) SetWriteDeadline(t time.Time) error {
	var by time.Duration
	if !t.IsZero() {
		by = max(t.Sub(c.opened), 1)
	}
	c.writeBy.Store(int64(by))
	if by != 0 && int64(by) <= c.age() {
		return c.Conn.SetWriteDeadline(t)
	}
	return nil
}

// SetDeadline sets the read and the write deadline.
func (c *Conn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

// Close ends any Read and Write.
func (c *Conn) Close() error {
	if c.keepAlive != nil {
		c.keepAlive.Stop()
	}
	return c.Conn.Close()
}

// Abort closes the connection so that the peer sees an error, not an end.
func (c *Conn) Abort() {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // a broken socket has told the peer already
	}
	_ = c.Close()
}

// CloseWrite tells the peer that nothing more will be sent.
func (c *Conn) CloseWrite() error {
	if socket, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return socket.CloseWrite()
	}
	return errors.ErrUnsupported
}
