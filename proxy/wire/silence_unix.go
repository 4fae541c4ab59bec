//go:build unix

package wire

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
)

// silence is the state of a Read that expects nothing yet. It reads the descriptor
// itself, because net.Conn cannot say that a socket is empty, and a stray byte from
// a backend would pass for the next client's response. It relies on the runtime's
// sockets being non-blocking; the tests beside it fail if they are not.
type silence struct {
	raw     syscall.RawConn // nil unless the connection is a socket
	attempt func(fd uintptr) (done bool)
	peek    func(fd uintptr)

	waiting func() // nil once it has been called
	p       []byte
	n       int
	err     error

	mu      sync.Mutex // held across a system call and the update of arrived
	arrived bool
	peeked  [1]byte
}

func (s *silence) init(c net.Conn) {
	if socket, ok := c.(syscall.Conn); ok && s.raw == nil {
		s.raw, _ = socket.SyscallConn() // it fails only for a nil connection
		s.attempt, s.peek = s.tryRead, s.tryPeek
	}
}

func (s *silence) read(c net.Conn, p []byte) (int, error) {
	if s.raw == nil {
		s.announce()
		return c.Read(p)
	}
	s.p = p
	switch err := s.raw.Read(s.attempt); {
	case err != nil:
		return 0, err
	case s.err != nil:
		return 0, os.NewSyscallError("read", s.err)
	case s.n == 0:
		return 0, io.EOF
	}
	return s.n, nil
}

func (s *silence) tryRead(fd uintptr) (done bool) {
	s.mu.Lock()
	s.n, s.err = syscall.Read(int(fd), s.p) // it never sleeps, so no signal interrupts it
	done = !errors.Is(s.err, syscall.EAGAIN)
	s.arrived = done
	s.mu.Unlock()
	if !done {
		s.announce()
	}
	return done
}

func (s *silence) kept() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.raw == nil || !s.arrived && s.raw.Control(s.peek) == nil && !s.arrived
}

func (s *silence) tryPeek(fd uintptr) {
	_, _, err := syscall.Recvfrom(int(fd), s.peeked[:], syscall.MSG_PEEK)
	s.arrived = !errors.Is(err, syscall.EAGAIN)
}
