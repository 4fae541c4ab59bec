package backend

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"go.uber.org/zap"

	"sluice/proxy/wire/copybuf"
)

// cannedBackend answers each bodyless request, and allocates nothing doing so.
func cannedBackend(b *testing.B, size int) *url.URL {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = socket.Close() })
	answer := fmt.Appendf(nil, "HTTP/1.1 200 OK\r\nServer: canned\r\nDate: Mon, 04 Jan 2027 10:00:00 GMT\r\n"+
		"Content-Type: text/plain\r\nContent-Length: %d\r\nConnection: keep-alive\r\n\r\n%s", size, make([]byte, size))
	go func() {
		for c, err := socket.Accept(); err == nil; c, err = socket.Accept() {
			go func() {
				defer c.Close()
				for lines := bufio.NewScanner(c); lines.Scan(); {
					if len(lines.Bytes()) == 0 {
						_, _ = c.Write(answer)
					}
				}
			}()
		}
	}()
	return &url.URL{Scheme: "http", Host: socket.Addr().String()}
}

type plainBuffers struct{}

func (plainBuffers) Get() []byte  { return copybuf.Get(0) }
func (plainBuffers) Put(b []byte) { copybuf.Put(b) }

// BenchmarkForward compares a GET through a Pool with one through httputil and
// a tuned Transport. Both figures include net/http's server.
func BenchmarkForward(b *testing.B) {
	for _, size := range []int{512, 1 << 20} {
		target := cannedBackend(b, size)
		b.Run(fmt.Sprint("sluice/", size), func(b *testing.B) {
			set, cfg := NewSet(zap.NewNop()), Defaults("app")
			defer set.Close()
			cfg.URLs = []*url.URL{target}
			pools, err := set.Apply([]Config{cfg})
			if err != nil {
				b.Fatal(err)
			}
			pool := pools["app"]
			benchmarkGets(b, size, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if f := forward(pool, w, r); f != nil {
					b.Error(f.Cause)
				}
			}))
		})
		b.Run(fmt.Sprint("httputil/", size), func(b *testing.B) {
			tuned := &http.Transport{MaxIdleConnsPerHost: 4096, DisableCompression: true}
			defer tuned.CloseIdleConnections()
			rewrite := func(pr *httputil.ProxyRequest) { pr.SetURL(target) }
			benchmarkGets(b, size, &httputil.ReverseProxy{Rewrite: rewrite, Transport: tuned, BufferPool: plainBuffers{}})
		})
	}
}

func benchmarkGets(b *testing.B, size int, proxy http.Handler) {
	front := httptest.NewServer(proxy)
	defer front.Close()
	c, err := net.Dial("tcp", front.Listener.Addr().String())
	if err != nil {
		b.Fatal(err)
	}
	defer c.Close()
	request := []byte("GET /a/b?c=d HTTP/1.1\r\nHost: example.com\r\nUser-Agent: bench\r\nAccept: */*\r\n\r\n")
	answers := bufio.NewReaderSize(c, 256<<10)
	b.ReportAllocs()
	b.SetBytes(int64(size))
	for b.Loop() {
		_, err := c.Write(request)
		for line := []byte(nil); err == nil && !bytes.Equal(line, []byte("\r\n")); {
			line, err = answers.ReadSlice('\n')
		}
		if err == nil {
			_, err = answers.Discard(size)
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}
