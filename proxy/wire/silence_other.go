//go:build !unix

package wire

import "net"

// silence cannot look into the socket here, so only its read tells of what arrives.
type silence struct{ waiting func() }

func (*silence) init(net.Conn) {}

func (s *silence) read(c net.Conn, p []byte) (int, error) {
	s.announce()
	return c.Read(p)
}

func (*silence) kept() bool { return true }
