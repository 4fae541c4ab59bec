// Package nonblock reads and writes a socket with system calls of its own, and leaves
// the waiting to package net. It has two reasons. A net.Conn cannot say that its socket
// is empty. And it announces each call to the scheduler as one that may block, which keeps
// the runtime's monitor thread awake and passing work between threads.
package nonblock

import (
	"io"
	"net"
)

// Over returns a Socket for c if there can be one, and else c.
func Over(c net.Conn) io.ReadWriter {
	if socket := Open(c); socket != nil {
		return socket
	}
	return c
}
