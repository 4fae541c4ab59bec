package redisconn

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"syscall"

	"github.com/redis/go-redis/v9"

	"sluice/internal/nonblock"
)

// reserveSize is the number of descriptors that are kept for the limiter's connections.
const reserveSize = 16

// OutOfDescriptors reports whether this process could not open a socket, which says
// nothing about Redis. It reads the text, because a failed name look-up keeps only that.
func OutOfDescriptors(err error) bool {
	return strings.Contains(err.Error(), syscall.EMFILE.Error())
}

// A reserve is open files that are closed to make room for a connection to Redis, when
// clients have taken all other descriptors. The zero value is empty.
type reserve struct {
	mu    sync.Mutex
	size  int
	files []*os.File
}

// resize sets the number of descriptors to keep, and takes as many as are free.
func (r *reserve) resize(size int) {
	r.mu.Lock()
	r.size = size
	for ; len(r.files) > size; r.files = r.files[1:] {
		_ = r.files[0].Close()
	}
	r.mu.Unlock()
	r.refill()
}

func (r *reserve) refill() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.files) < r.size {
		file, err := os.Open(os.DevNull)
		if err != nil {
			return
		}
		r.files = append(r.files, file)
	}
}

// release frees one descriptor, and reports false if none is left.
func (r *reserve) release() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.files) == 0 {
		return false
	}
	_ = r.files[0].Close()
	r.files = r.files[1:]
	return true
}

// A dialer opens the connections of one client.
type dialer struct {
	tls      *tls.Config
	reserve  *reserve
	lifetime context.Context // the client's; its end closes the connections
}

func (d dialer) dial(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(d.lifetime, cancel)()
	defer d.reserve.refill()

	dial := redis.NewDialer(&redis.Options{TLSConfig: d.tls})
	conn, err := dial(ctx, network, address)
	for err != nil && OutOfDescriptors(err) && d.reserve.release() {
		conn, err = dial(ctx, network, address)
	}
	if err != nil {
		return nil, err
	}
	c := &socket{Conn: conn, stream: nonblock.Over(conn), reserve: d.reserve}
	c.stop = context.AfterFunc(d.lifetime, func() { _ = c.close() })
	return c, nil
}

// A socket is a connection that gives its descriptor back to the reserve.
type socket struct {
	net.Conn
	stream  io.ReadWriter // reads and writes Conn
	reserve *reserve
	stop    func() bool
}

func (s *socket) Read(p []byte) (int, error)  { return s.stream.Read(p) }
func (s *socket) Write(p []byte) (int, error) { return s.stream.Write(p) }

func (s *socket) Close() error {
	s.stop()
	return s.close()
}

func (s *socket) close() error {
	defer s.reserve.refill()
	return s.Conn.Close()
}

// SyscallConn shows go-redis the socket, also under TLS, so that it sees before use
// that Redis has closed an idle connection. Otherwise that would be an outage.
func (s *socket) SyscallConn() (syscall.RawConn, error) {
	conn := s.Conn
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	raw, err := conn.(syscall.Conn).SyscallConn()
	if direct, ok := s.stream.(*nonblock.Socket); ok {
		raw = peeker{raw, direct}
	}
	return raw, err
}

// A peeker spares go-redis its look at a socket that is empty. That look is an ordinary system
// call, and would undo for a lone request what package nonblock gains. go-redis does not document
// that it only peeks, so TestIdleConnectionClosedByRedisIsNoOutage holds it.
type peeker struct {
	syscall.RawConn
	socket *nonblock.Socket
}

func (p peeker) Read(peek func(fd uintptr) bool) error {
	if p.socket.Empty() {
		return nil
	}
	return p.RawConn.Read(peek)
}
