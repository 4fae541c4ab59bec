package wire

import (
	"context"
	"net"
)

// Dial opens a socket for NewConn, on which this side will speak first.
func Dial(ctx context.Context, network, address string) (net.Conn, error) {
	return (&net.Dialer{KeepAlive: -1, Control: joinAckToRequest}).DialContext(ctx, network, address)
}

// Listen binds a TCP address, whose sockets are for NewConn.
func Listen(address string) (net.Listener, error) {
	return (&net.ListenConfig{KeepAlive: -1}).Listen(context.Background(), "tcp", address)
}
