//go:build !unix

package nonblock

import (
	"io"
	"net"
)

// Socket exists only on Unix.
type Socket struct{ io.ReadWriter }

// Open returns nil.
func Open(net.Conn) *Socket { return nil }

// WhenEmpty is never called.
func (*Socket) WhenEmpty(func() error) {}

// Empty is never called.
func (*Socket) Empty() bool { return false }
