//go:build linux

package test

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
	"golang.org/x/sys/unix"

	"sluice/test/child"
)

// A holding is one way for a client to hold on to a connection.
type holding struct {
	name   string
	secure bool // it needs a listener with TLS
	// hold sends what it has to. Errors do not matter: Sluice may close c at any time.
	hold func(c net.Conn)
	// few and many are how many connections exceed a budget of 8 MiB and of 256 MiB.
	few, many int
}

var holdings = []holding{
	{"silent", false, func(net.Conn) {}, 700, 19_000},
	{"idle", false, answered("GET /small HTTP/1.1\r\nHost: x\r\n\r\n"), 700, 19_000},
	{"unfinished headers", false, sending("GET / HTTP/1.1\r\nHost: x\r\n" + tinyHeaders(9000)), 12, 1500},
	{"pipelined headers", false, answered("GET /small HTTP/1.1\r\nHost: x\r\n\r\nGET / HTTP/1.1\r\n" + tinyHeaders(550)), 80, 8000},
	{"waiting requests", false, sending("GET /wait HTTP/1.1\r\nHost: x\r\n\r\n"), 100, 5000},
	{"waiting requests with many headers", false, sending("GET /wait HTTP/1.1\r\nHost: x\r\n" + tinyHeaders(3000) + "\r\n"), 20, 1000},
	{"tunnels", false, answered("GET /tunnel HTTP/1.1\r\nHost: x\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"), 100, 5000},
	{"streams without a window", false, sending(http2Requests("/small", 250)), 4, 300},
	{"large streams without a window", false, sending(http2Requests("/large", 250)), 2, 300},
	{"unfinished HTTP/2 headers", false, sending(http2UnfinishedHeaders()), 100, 6000},
	{"unfinished handshakes", true, sending(unfinishedClientHello()), 80, 6000},
	{"idle TLS", true, func(c net.Conn) {
		answered("GET /small HTTP/1.1\r\nHost: x\r\nCookie: " + strings.Repeat("x", 16_000) + "\r\n\r\n")(tls.Client(c, &tls.Config{InsecureSkipVerify: true}))
	}, 200, 8000},
}

// unreadDownloads is for small numbers only, since each fills the kernel's buffers too.
var unreadDownloads = holding{name: "unread downloads", few: 20, hold: answered("GET /endless HTTP/1.1\r\nHost: x\r\n\r\n")}

func sending(text string) func(net.Conn) { return func(c net.Conn) { _, _ = io.WriteString(c, text) } }

func answered(text string) func(net.Conn) {
	return func(c net.Conn) {
		sending(text)(c)
		_, _ = c.Read(make([]byte, 1))
	}
}

func tinyHeaders(n int) string {
	var text strings.Builder
	for i := range int64(n) {
		text.WriteString(strconv.FormatInt(i, 36) + ":a\r\n")
	}
	return text.String()
}

// http2Frames is the start of a connection that will accept no byte of any response.
func http2Frames(write func(f *http2.Framer, block func(fields ...string) []byte)) string {
	text := bytes.NewBufferString(http2.ClientPreface)
	framer := http2.NewFramer(text, nil)
	_ = framer.WriteSettings(http2.Setting{ID: http2.SettingInitialWindowSize})
	var block bytes.Buffer
	encoder := hpack.NewEncoder(&block)
	write(framer, func(fields ...string) []byte {
		block.Reset()
		for i := 0; i < len(fields); i += 2 {
			_ = encoder.WriteField(hpack.HeaderField{Name: fields[i], Value: fields[i+1]})
		}
		return block.Bytes()
	})
	return text.String()
}

func http2Requests(path string, n uint32) string {
	return http2Frames(func(f *http2.Framer, block func(...string) []byte) {
		for i := range n {
			fields := block(":method", "GET", ":scheme", "http", ":authority", "x", ":path", path)
			_ = f.WriteHeaders(http2.HeadersFrameParam{StreamID: 2*i + 1, BlockFragment: fields, EndStream: true, EndHeaders: true})
		}
	})
}

func http2UnfinishedHeaders() string {
	return http2Frames(func(f *http2.Framer, block func(...string) []byte) {
		_ = f.WriteHeaders(http2.HeadersFrameParam{StreamID: 1, BlockFragment: block(strings.Fields(strings.Repeat("a b ", 1900))...)})
	})
}

// unfinishedClientHello is 64,000 bytes of a handshake message that claims 65,280.
func unfinishedClientHello() string {
	const recordOf16000 = "\x16\x03\x01\x3e\x80"
	return recordOf16000 + "\x01\x00\xff\x00" + strings.Repeat("x", 15_996) + strings.Repeat(recordOf16000+strings.Repeat("x", 16_000), 3)
}

// newFloodBackend serves the paths that the holdings ask for.
func newFloodBackend(t *testing.T) *httptest.Server {
	large := make([]byte, 200_000)
	b := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/wait":
			<-r.Context().Done()
		case "/tunnel":
			c, _, _ := http.NewResponseController(w).Hijack()
			defer c.Close()
			_, _ = io.WriteString(c, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
			_, _ = c.Read(make([]byte, 1))
		case "/endless":
			for r.Context().Err() == nil {
				_, _ = w.Write(large)
			}
		case "/large":
			_, _ = w.Write(large)
		default:
			_, _ = io.WriteString(w, "small")
		}
	}))
	t.Cleanup(b.Close)
	return b
}

// Linux gives the whole of 127.0.0.0/8 to loopback.
func oneAddress(int) string          { return "127.1.0.1" }
func thousandAddresses(i int) string { return fmt.Sprintf("127.1.%d.%d", i%1000/250, 1+i%250) }

func dialFrom(source, addr string) (net.Conn, error) {
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(source)}, Timeout: child.Patience}
	dialer.Control = func(_, _ string, c syscall.RawConn) error { // or the search for a free port slows a large flood
		return c.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_BIND_ADDRESS_NO_PORT, 1) })
	}
	c, err := dialer.Dial("tcp", addr)
	if err == nil {
		_ = c.(*net.TCPConn).SetLinger(0) // so that closing it frees the port at once
		_ = c.SetDeadline(time.Now().Add(child.Patience))
	}
	return c, err
}

// flood opens n connections, which stay open until release is called or the test ends.
func flood(t *testing.T, addr string, n int, source func(int) string, hold func(net.Conn)) (release func()) {
	const workers = 8
	conns := make([]net.Conn, n)
	var opening sync.WaitGroup
	for worker := range workers {
		opening.Go(func() {
			for i := worker; i < n; i += workers {
				if c, err := dialFrom(source(i), addr); err == nil {
					conns[i] = c
					hold(c)
				}
			}
		})
	}
	opening.Wait()
	release = sync.OnceFunc(func() {
		for _, c := range conns {
			if c != nil {
				_ = c.Close()
			}
		}
	})
	t.Cleanup(release)
	return release
}
