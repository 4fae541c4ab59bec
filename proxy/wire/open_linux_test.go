package wire

import (
	"net"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"
)

// dialed returns a new connection and its descriptor.
func dialed(t *testing.T) (c net.Conn, fd int) {
	listener, err := Listen("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	if c, err = Dial(t.Context(), "tcp", listener.Addr().String()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	raw, _ := c.(*net.TCPConn).SyscallConn()
	_ = raw.Control(func(d uintptr) { fd = int(d) })
	return c, fd
}

func TestDialSavesAPacket(t *testing.T) {
	for range 20 { // a busy machine may look only after the kernel's wait
		_, fd := dialed(t)
		if info, err := unix.GetsockoptTCPInfo(fd, unix.IPPROTO_TCP, unix.TCP_INFO); err == nil && info.Segs_out == 1 {
			return
		}
	}
	t.Error("the handshake's last packet leaves by itself")
}

func TestKeepAliveStartsOnceAConnectionHasLasted(t *testing.T) {
	c, fd := dialed(t)
	synctest.Test(t, func(t *testing.T) {
		NewConn(c)
		for want := range 2 {
			if on, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_KEEPALIVE); on != want || err != nil {
				t.Errorf("keep-alive is %d, want %d: %v", on, want, err)
			}
			time.Sleep(keepAliveAfter + time.Second)
		}
	})
}
