//go:build unix

package wire

import (
	"net"
	"testing"
	"time"
)

// The reader is held just before its wait, as a busy scheduler would hold it.
func TestSilentKnowsBeforeTheReaderWakes(t *testing.T) {
	for name, speak := range map[string]func(net.Conn){
		"a byte":    func(c net.Conn) { _, _ = c.Write([]byte("x")) },
		"a hang-up": func(c net.Conn) { _ = c.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			c, peer := pair(t)
			waiting, wake, done := make(chan struct{}), make(chan struct{}), make(chan struct{})
			c.ExpectSilence(func() {
				close(waiting)
				<-wake
			})
			go func() {
				defer close(done)
				_, _ = c.Read(make([]byte, 1))
			}()
			if <-waiting; !c.Silent() {
				t.Error("not silent at first")
			}
			speak(peer)
			for patience := time.Now().Add(time.Minute); c.Silent(); time.Sleep(time.Millisecond) {
				if time.Now().After(patience) {
					t.Fatal("still silent")
				}
			}
			close(wake)
			if <-done; c.Silent() {
				t.Error("silent again once the reader has taken it")
			}
		})
	}
}

// TLS may take a record of its own, such as a session ticket, and read again.
func TestExpectSilenceOutlastsAReadThatFindsSomething(t *testing.T) {
	c, peer := pair(t)
	_, _ = peer.Write([]byte("ab"))
	buffer, calls := make([]byte, 1), 0
	_, _ = c.Read(buffer) // so the second byte has arrived
	c.ExpectSilence(func() {
		calls++
		_, _ = peer.Write([]byte("c"))
	})
	_ = c.SetReadDeadline(time.Now().Add(10 * time.Second))
	for wantCalls, want := range []byte("bc") {
		if _, err := c.Read(buffer); err != nil || buffer[0] != want || calls != wantCalls {
			t.Fatalf("read %q and %v after %d calls, want %q after %d", buffer, err, calls, want, wantCalls)
		}
	}
}

func pair(t *testing.T) (*Conn, net.Conn) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	near, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	far, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = near.Close(), far.Close() })
	return NewConn(near), far
}
