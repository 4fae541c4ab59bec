//go:build unix

package wire

import (
	"io"
	"net"
	"os"
	"syscall"
)

// A probingReader reads as the socket itself does, and sees when it has to wait.
type probingReader struct {
	raw     syscall.RawConn
	attempt func(fd uintptr) (done bool)

	// The read in progress.
	p   []byte
	n   int
	err error
}

// readProbing calls noteEmpty each time that it finds nothing to read.
func (c *Conn) readProbing(p []byte) (int, error) {
	r := &c.probing
	if r.raw == nil {
		tcp, ok := c.Conn.(*net.TCPConn)
		if !ok {
			c.noteEmpty()
			return c.Conn.Read(p)
		}
		r.raw, _ = tcp.SyscallConn() // it fails only for a nil connection
		r.attempt = func(fd uintptr) bool {
			r.n, r.err = syscall.Read(int(fd), r.p) // it never sleeps, so no signal interrupts it
			if r.err == syscall.EAGAIN {
				c.noteEmpty()
			}
			return r.err != syscall.EAGAIN
		}
	}
	r.p = p
	switch err := r.raw.Read(r.attempt); {
	case err != nil:
		return 0, err
	case r.err != nil:
		return 0, os.NewSyscallError("read", r.err)
	case r.n == 0:
		return 0, io.EOF
	}
	return r.n, nil
}
