//go:build !unix

package wire

import "net"

// silence cannot look into the socket here, so only its read tells of what arrives.
type silence struct{}

func (*silence) init(net.Conn) {}

func (*silence) read(c net.Conn, p []byte, waiting func()) (int, error) {
	waiting()
	return c.Read(p)
}

func (*silence) kept() bool { return true }
