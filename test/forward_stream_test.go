//go:build unix

package test

import (
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"sluice/test/harness"
)

// metricValue is the first series of that name, or -1 if there is none.
func metricValue(s *harness.Sluice, name string) int {
	found := regexp.MustCompile(`(?m)^` + name + `(?:\{.*\})? (.+)$`).FindStringSubmatch(s.Get(s.AdminURL + "/metrics").Body)
	if found == nil {
		return -1
	}
	value, _ := strconv.ParseFloat(found[1], 64)
	return int(value)
}

// pattern is an endless body whose period fits no buffer size.
type pattern struct{ offset int }

var patternText = strings.Repeat("the quick brown fox jumps!!", 2000)

func (p *pattern) Read(b []byte) (int, error) {
	n := copy(b, patternText[p.offset:])
	p.offset = (p.offset + n) % len(patternText)
	return n, nil
}

func checksum(r io.Reader) string {
	sum := crc32.NewIEEE()
	n, err := io.Copy(sum, r)
	return fmt.Sprint(n, sum.Sum32(), err)
}

func TestLargeBodiesStreamInConstantMemory(t *testing.T) {
	t.Parallel()
	const size = 64 << 20
	large := func() io.Reader { return io.LimitReader(&pattern{}, size) }
	b := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Sum", checksum(r.Body))
		if r.ContentLength > 0 {
			w.Header().Set("Content-Length", strconv.Itoa(size))
		}
		_, _ = io.Copy(w, large())
	}))
	t.Cleanup(b.Close)
	s := harness.Start(t, poolYAML("", b.URL))
	want, before := checksum(large()), metricValue(s, "go_memstats_alloc_bytes_total")
	for _, length := range []int64{size, -1} {
		req, _ := http.NewRequest(http.MethodPut, s.URL, large())
		req.ContentLength = length
		res, err := s.Client.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		if up, down := res.Header.Get("Sum"), checksum(res.Body); up != want || down != want {
			t.Errorf("got %s up and %s down, want %s", up, down, want)
		}
	}
	if allocated := metricValue(s, "go_memstats_alloc_bytes_total") - before; before < 0 || allocated > size/8 {
		t.Errorf("allocated %d bytes to move %d", allocated, 4*size)
	}
}

func TestAbortedTransfersLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	for _, settings := range []string{"", "max_in_flight: 2, buffer: false"} {
		s, b := startWithSocketBackend(t, "")
		s.Reload(poolYAML(settings, b.URL) + "log: {level: info}") // so everything has started
		goroutines, files := metricValue(s, "go_goroutines"), metricValue(s, "process_open_fds")
		answered := func(message string) (client, backend *socket) {
			client, backend = dialSocket(t, s.Addr).get("/", "Authorization: NTLM x"), b.accept()
			backend.head()
			backend.sayMessage(message)
			return client.expectMessage(message, ""), backend
		}
		var aborts []func() (client, backend *socket)
		aborts = append(aborts, func() (client, backend *socket) { return openTunnel(s, b) })
		for _, message := range []string{
			"POST / HTTP/1.1 | Content-Length: 1000000 | Host: a || part",
			"POST / HTTP/1.1 | Host: a | Transfer-Encoding: chunked || 4\r\npart\r\n",
		} {
			aborts = append(aborts, func() (client, backend *socket) {
				client = dialSocket(t, s.Addr).sayMessage(message)
				return client, b.accept().expectMessage(message, "")
			})
		}
		for _, message := range []string{
			"HTTP/1.1 200 OK | Content-Length: 1000000 || part",
			"HTTP/1.1 200 OK | Content-Length: 9 || part",
			"HTTP/1.1 200 OK | Content-Type: text/event-stream | Transfer-Encoding: chunked",
		} {
			aborts = append(aborts, func() (client, backend *socket) { return answered(message) })
		}
		for _, begin := range aborts {
			client, backend := begin()
			_ = client.Close()
			backend.expectEnd("")
			_ = backend.Close()

			client, backend = begin()
			_, _ = backend.Close(), client.Close()
		}
		harness.Eventually(t, "everything to be let go", func() bool {
			return metricValue(s, "go_goroutines") <= goroutines && metricValue(s, "process_open_fds") <= files && metricValue(s, inFlightMetric) == 0
		})
	}
}
