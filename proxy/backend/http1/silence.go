package http1

import (
	"errors"
	"os"
	"time"
)

// ErrStale is the error of a round trip that was not begun, because the backend has hung up
// or sent something since the last one. Such bytes would pass for the next client's response.
// HTTP gives no way to tell those that arrive after a request has left.
var ErrStale = errors.New("the idle connection is no longer usable")

// expectSilence starts the time between two requests, and reports false if it is already broken.
// A socket that cannot say whether it is empty needs a goroutine that reads from it.
func (c *Conn) expectSilence() bool {
	if c.socket.Nonblocking() != nil {
		return true
	}
	if !c.nothingHeld() { // the next request may come before the goroutine runs
		return false
	}
	c.peeked = make(chan error, 1)
	go func() { c.peeked <- c.awaitByte() }()
	return true
}

// nothingHeld reports whether TLS has passed on all that it has taken from the socket.
// Past its deadline a read returns only such bytes, and TLS can go on reading afterwards.
func (c *Conn) nothingHeld() bool {
	if c.socket.SetReadDeadline(time.Unix(1, 0)) != nil {
		return false
	}
	return errors.Is(c.awaitByte(), os.ErrDeadlineExceeded) && c.socket.SetReadDeadline(time.Time{}) == nil
}

// silent reports whether nothing has arrived on an idle connection.
func (c *Conn) silent() bool {
	if socket := c.socket.Nonblocking(); socket != nil {
		return socket.Empty()
	}
	return len(c.peeked) == 0
}

// sendIfSilent calls send and waits for the response to begin, unless the connection is stale.
// A read that is about to block proves that nothing is left in TLS or in the socket. Sending
// from within that read makes the proof cost no system call of its own.
func (c *Conn) sendIfSilent(send func() error) error {
	socket := c.socket.Nonblocking()
	switch {
	case !c.reused:
		if err := send(); err != nil {
			return err
		}
		return c.awaitByte()
	case socket != nil:
		socket.WhenEmpty(send)
		if err := c.awaitByte(); c.current.begun {
			return err
		}
	case c.silent():
		if err := send(); err != nil {
			return err
		}
		return <-c.peeked
	}
	return ErrStale
}

func (c *Conn) awaitByte() error {
	_, err := c.reader.Peek(1)
	return err
}
