//go:build unix

package http1

import (
	"bufio"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"syscall"
	"testing"
	"time"

	"sluice/proxy/wire"
	"sluice/proxy/wire/wiretest"
)

// A link is a Conn on a real socket, with the backend's end of it.
type link struct {
	*Conn
	backend  net.Conn
	requests *bufio.Reader
	unsent   *bufio.Writer // beneath any TLS, so that several records can arrive together
}

type corked struct {
	net.Conn
	unsent *bufio.Writer
}

func (c corked) Write(p []byte) (int, error) { return c.unsent.Write(p) }

func (c corked) Read(p []byte) (int, error) {
	_ = c.unsent.Flush()
	return c.Conn.Read(p)
}

// newLink uses no TLS if version is 0.
func newLink(t *testing.T, near, far net.Conn, version uint16) *link {
	socket, unsent := wire.NewConn(near), bufio.NewWriter(far)
	var transport, backend net.Conn = socket, corked{far, unsent}
	if version != 0 {
		certified := httptest.NewTLSServer(nil)
		certified.Close()
		cfg := certified.Client().Transport.(*http.Transport).TLSClientConfig
		cfg.ServerName, cfg.MaxVersion, cfg.ClientSessionCache = "example.com", version, tls.NewLRUClientSessionCache(1)
		transport, backend = tls.Client(socket, cfg), tls.Server(backend, certified.TLS)
	}
	l := &link{NewConn(transport, socket), backend, bufio.NewReader(backend), unsent}
	t.Cleanup(l.Close)
	return l
}

func unixPair(t *testing.T) (near, far net.Conn) {
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		t.Fatal(err)
	}
	open := func(fd int) net.Conn {
		file := os.NewFile(uintptr(fd), "")
		defer file.Close()
		c, err := net.FileConn(file)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = c.Close() })
		return c
	}
	return open(fds[0]), open(fds[1])
}

func eachLink(t *testing.T, test func(t *testing.T, l *link, duplex bool)) {
	for name, x := range map[string]struct {
		pair    func(*testing.T) (near, far net.Conn)
		version uint16
	}{
		"TCP": {wiretest.Pair, 0}, "unix": {unixPair, 0}, "TLS 1.2": {wiretest.Pair, tls.VersionTLS12}, "TLS 1.3": {wiretest.Pair, tls.VersionTLS13},
	} {
		for mode, duplex := range map[string]bool{"": false, ", duplex": true} {
			t.Run(name+mode, func(t *testing.T) {
				near, far := x.pair(t)
				test(t, newLink(t, near, far, x.version), duplex)
			})
		}
	}
}

// send makes a TLS record of each text, and one packet of them all.
func (l *link) send(texts ...string) {
	for _, text := range texts {
		say(l.backend, text)
	}
	_ = l.unsent.Flush()
}

func (l *link) post(duplex bool) (*http.Response, error) {
	req, _ := http.NewRequest(http.MethodPost, "http://app/", nil) //nolint:noctx // RoundTrip ignores it
	return l.RoundTrip(req, duplex)
}

// exchange makes a round trip, and reports whether the connection is kept.
func (l *link) exchange(t *testing.T, duplex bool, surplus ...string) bool {
	t.Helper()
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		if _, err := http.ReadRequest(l.requests); err == nil {
			l.send(append([]string{answer("ok")}, surplus...)...)
		}
	}()
	res, err := l.post(duplex)
	if err != nil {
		t.Fatal(err)
	}
	defer res.Body.Close()
	if got, err := io.ReadAll(res.Body); string(got) != "ok" || err != nil {
		t.Fatalf("got %q and %v", got, err)
	}
	if <-answered; duplex {
		<-l.current.writerDone
	}
	return l.endRoundTrip()
}

func (l *link) expectStale(t *testing.T, duplex bool) {
	t.Helper()
	res, err := l.post(duplex)
	if err == nil {
		_ = res.Body.Close()
	}
	if !errors.Is(err, ErrStale) || l.Sent() || l.Received() {
		t.Fatalf("got %v; sent: %t, received: %t", err, l.Sent(), l.Received())
	}
	if req, err := http.ReadRequest(l.requests); err == nil {
		t.Errorf("the backend got a %s", req.Method)
	}
}

func (l *link) awaitNoise(t *testing.T) {
	for start := time.Now(); l.silent(); time.Sleep(time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatal("the connection is still silent")
		}
	}
}

func TestNoRequestIsSentAfterStrayBytes(t *testing.T) {
	eachLink(t, func(t *testing.T, l *link, duplex bool) {
		for range 3 {
			if !l.exchange(t, duplex) || !l.silent() {
				t.Fatal("a sound connection was given up")
			}
		}
		l.send(answer("secret"))
		l.awaitNoise(t)
		l.expectStale(t, duplex)
	})
}

func TestNoRequestIsSentAfterAHangUp(t *testing.T) {
	eachLink(t, func(t *testing.T, l *link, duplex bool) {
		l.exchange(t, duplex)
		_ = l.backend.Close()
		l.send() // TLS's alert
		l.awaitNoise(t)
		l.expectStale(t, duplex)
	})
}

func TestNoRequestIsSentAfterASurplusRecord(t *testing.T) {
	eachLink(t, func(t *testing.T, l *link, duplex bool) {
		if l.exchange(t, duplex, answer("secret")) {
			l.expectStale(t, duplex)
		}
	})
}

// Windows has no nonblock.Socket, and nor has a connection of an unknown type.
func TestSurplusRecordIsFoundWithoutASocket(t *testing.T) {
	for range 10 {
		near, far := wiretest.Pair(t)
		l := newLink(t, struct{ net.Conn }{near}, far, tls.VersionTLS13)
		if !l.exchange(t, false) {
			t.Fatal("a sound connection was given up")
		}
		if l.exchange(t, false, answer("secret")) {
			l.expectStale(t, false)
		}
	}
}

func TestAbortEndsTheWaitOnAReusedConnection(t *testing.T) {
	eachLink(t, func(t *testing.T, l *link, duplex bool) {
		l.exchange(t, duplex)
		go func() {
			_, _ = http.ReadRequest(l.requests)
			l.Abort(ErrStalled)
		}()
		if _, err := l.post(duplex); !errors.Is(err, ErrStalled) || !l.Sent() {
			t.Errorf("got %v; sent: %t", err, l.Sent())
		}
	})
}
