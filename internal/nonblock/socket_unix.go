//go:build unix

package nonblock

import (
	"io"
	"net"
	"os"
	"sync"
	"syscall"
)

// A Socket reads and writes as its connection would, with the same deadlines and errors.
type Socket struct {
	conn        net.Conn
	raw         syscall.RawConn
	read, write operation
	whenEmpty   func() error
}

// An operation is the state of a Read or a Write, which is kept here to spare each call an allocation.
type operation struct {
	mu      sync.Mutex
	attempt func(fd uintptr) (done bool)
	p       []byte
	n       int
	err     error
}

// Open returns nil unless c is a TCP or unix socket.
func Open(c net.Conn) *Socket {
	s := &Socket{conn: c}
	switch c := c.(type) { // SyscallConn fails only for a nil connection
	case *net.TCPConn:
		s.raw, _ = c.SyscallConn()
	case *net.UnixConn:
		s.raw, _ = c.SyscallConn()
	default:
		return nil
	}
	s.read.attempt, s.write.attempt = s.tryRead, s.tryWrite
	return s
}

// WhenEmpty sets a function to call once, when a Read has found nothing and is about to wait.
// Its error ends that Read. It may write to the socket, but must not close it.
// Only the goroutine that reads may call WhenEmpty.
func (s *Socket) WhenEmpty(f func() error) { s.whenEmpty = f }

// Empty reports whether a Read would have to wait.
func (s *Socket) Empty() (empty bool) {
	_ = s.raw.Control(func(fd uintptr) { empty = peek(fd) == syscall.EAGAIN }) // a closed socket is not empty
	return empty
}

func (s *Socket) Read(p []byte) (int, error) {
	n, err := s.read.run(s.raw.Read, p)
	switch {
	case err != nil:
		return 0, s.opError("read", err)
	case n == 0 && len(p) > 0:
		return 0, io.EOF
	}
	return n, nil
}

func (s *Socket) Write(p []byte) (int, error) {
	n, err := s.write.run(s.raw.Write, p)
	if err != nil {
		return n, s.opError("write", err)
	}
	return n, nil
}

func (o *operation) run(untilDone func(func(fd uintptr) bool) error, p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.p, o.n, o.err = p, 0, nil
	if err := untilDone(o.attempt); err != nil {
		o.err = err
	}
	o.p = nil
	return o.n, o.err
}

func (s *Socket) tryRead(fd uintptr) (done bool) {
	o := &s.read
	switch n, errno := receive(fd, o.p); {
	case errno == 0:
		o.n = n
		return true
	case errno != syscall.EAGAIN:
		o.err = os.NewSyscallError("read", errno)
	case s.whenEmpty != nil:
		f := s.whenEmpty
		s.whenEmpty = nil
		o.err = f()
	}
	return o.err != nil
}

func (s *Socket) tryWrite(fd uintptr) (done bool) {
	for o := &s.write; o.n < len(o.p); {
		switch n, errno := send(fd, o.p[o.n:]); errno {
		case 0:
			o.n += n
		case syscall.EAGAIN:
			return false
		default:
			o.err = os.NewSyscallError("write", errno)
			return true
		}
	}
	return true
}

func (s *Socket) opError(op string, err error) error {
	if own, ok := err.(*net.OpError); ok { //nolint:errorlint // only RawConn's own wrapper is replaced
		err = own.Err
	}
	return &net.OpError{Op: op, Net: s.conn.LocalAddr().Network(), Source: s.conn.LocalAddr(), Addr: s.conn.RemoteAddr(), Err: err}
}
