//go:build unix

package nonblock

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	"sluice/proxy/wire/wiretest"
)

func TestEmptyUntilThePeerSpeaksOrHangsUp(t *testing.T) {
	for name, speak := range map[string]func(net.Conn){
		"a byte":    func(c net.Conn) { _, _ = c.Write([]byte("x")) },
		"a hang-up": func(c net.Conn) { _ = c.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			s, peer := pair(t)
			if !s.Empty() {
				t.Error("not empty at first")
			}
			speak(peer)
			for patience := time.Now().Add(time.Minute); s.Empty(); time.Sleep(time.Millisecond) {
				if time.Now().After(patience) {
					t.Fatal("still empty")
				}
			}
		})
	}
}

// TLS may take a record of its own, such as a session ticket, and read again.
func TestWhenEmptyOutlastsAReadThatFindsSomething(t *testing.T) {
	s, peer := pair(t)
	_, _ = peer.Write([]byte("ab"))
	buffer, calls := make([]byte, 1), 0
	_, _ = s.Read(buffer) // so the second byte has arrived
	s.WhenEmpty(func() error {
		calls++
		_, err := peer.Write([]byte("c"))
		return err
	})
	for wantCalls, want := range []byte("bc") {
		if _, err := s.Read(buffer); err != nil || buffer[0] != want || calls != wantCalls {
			t.Fatalf("read %q and %v after %d calls, want %q after %d", buffer, err, calls, want, wantCalls)
		}
	}
	s.WhenEmpty(func() error { return io.ErrShortWrite })
	if _, err := s.Read(buffer); !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("the function's error became %v", err)
	}
}

func TestMoreThanTheKernelBuffersArrivesWhole(t *testing.T) {
	s, peer := pair(t)
	sent := make([]byte, 32<<20)
	_, _ = rand.Read(sent)
	go func() {
		_, _ = s.Write(sent)
		_ = s.conn.Close()
	}()
	if got, err := io.ReadAll(Open(peer)); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("got %d bytes and %v", len(got), err)
	}
}

func TestErrorsAreThoseOfPackageNet(t *testing.T) {
	expect := func(op string, want, err error) {
		t.Helper()
		if got, ok := errors.AsType[*net.OpError](err); !ok || got.Op != op || !errors.Is(err, want) {
			t.Errorf("got %v, want %s: %v", err, op, want)
		}
	}
	s, peer := pair(t)
	buffer := make([]byte, 32<<20)
	_ = s.conn.SetDeadline(time.Now().Add(10 * time.Millisecond))
	_, err := s.Write(buffer)
	expect("write", os.ErrDeadlineExceeded, err)
	_, err = s.Read(buffer)
	expect("read", os.ErrDeadlineExceeded, err)

	_, _ = s.conn.SetDeadline(time.Time{}), peer.Close() // with unread bytes, which is a reset
	_, err = s.Read(buffer)
	expect("read", syscall.ECONNRESET, err)
	_, err = s.Write(buffer)
	expect("write", syscall.EPIPE, err)

	_ = s.conn.Close()
	_, err = s.Read(buffer)
	expect("read", net.ErrClosed, err)
}

func pair(t *testing.T) (*Socket, net.Conn) {
	near, far := wiretest.Pair(t)
	return Open(near), far
}
