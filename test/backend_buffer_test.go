//go:build unix

package test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"sluice/test/harness"
)

// fileSize is more than the sockets between Sluice and a client can hold.
const fileSize = 8 << 20

func bodyOf(size int64) io.Reader { return io.LimitReader(&pattern{}, size) }

// fileBackend describes each upload in a header. It answers /file with a large body, and /chunks with a trailer too.
func fileBackend(t *testing.T) string {
	b := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Seen", fmt.Sprint(checksum(r.Body), r.TransferEncoding, r.Trailer["Note"]))
		switch r.URL.Path {
		case "/file":
			w.Header().Set("Content-Length", strconv.Itoa(fileSize))
			_, _ = io.Copy(w, bodyOf(fileSize))
		case "/chunks":
			_, _ = io.Copy(w, bodyOf(fileSize))
			w.Header().Set(http.TrailerPrefix+"Note", "down")
		}
	}))
	t.Cleanup(b.Close)
	return b.URL
}

func fromNetwork(i int) string { return fmt.Sprintf("X-Forwarded-For: 10.%d.0.1", i) }

// stalledDownload reads only the headers of the large file.
func stalledDownload(t *testing.T, s *harness.Sluice, network int) *socket {
	client := dialSocket(t, s.Addr)
	_ = client.Conn.(*net.TCPConn).SetReadBuffer(64 << 10)
	if head := client.get("/file", fromNetwork(network)).head(); !strings.Contains(head, "200 OK") {
		t.Fatalf("got %q", head)
	}
	return client
}

func stalledUpload(t *testing.T, s *harness.Sluice, network, declared, sent int) *socket {
	head := fmt.Sprintf("POST / HTTP/1.1 | Host: a | Content-Length: %d | %s", declared, fromNetwork(network))
	return dialSocket(t, s.Addr).sayHead(head).say(strings.Repeat("x", sent))
}

func bufferedIn(s *harness.Sluice, place string) int {
	return metricValue(s, `sluice_buffered_bytes\{place="`+place+`"\}`)
}

func TestSlowClientsHoldNoSlotAndLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	s := harness.Start(t, poolYAML("max_in_flight: 1, queue_timeout: 1m", fileBackend(t)), harness.Env("TMPDIR="+folder))
	s.Get("/")
	goroutines, files := metricValue(s, "go_goroutines"), metricValue(s, "process_open_fds")
	clients := []*socket{
		stalledUpload(t, s, 1, 100, 0), stalledUpload(t, s, 2, 20_000, 10), stalledUpload(t, s, 3, 1<<20, 1<<19),
		dialSocket(t, s.Addr).sayMessage("POST / HTTP/1.1 | Host: a | Transfer-Encoding: chunked || 4\r\npart\r\n"),
		dialSocket(t, s.Addr).sayHead("PUT / HTTP/1.1 | Host: a | Content-Length: 99999 | Expect: 100-continue").expectHead("HTTP/1.1 100 Continue"),
		stalledDownload(t, s, 4), stalledDownload(t, s, 5),
	}
	if got := s.Get("/").Status; got != 200 {
		t.Errorf("another client got %d", got)
	}
	awaitQueue(t, s, 0, 0)
	if named, _ := os.ReadDir(folder); len(named) > 0 || bufferedIn(s, "disk") <= 0 || metricValue(s, "sluice_backend_streamed_total") != 0 {
		t.Errorf("%d files have a name, and %d bytes are on disk", len(named), bufferedIn(s, "disk"))
	}
	for _, client := range clients {
		_ = client.Close()
	}
	harness.Eventually(t, "everything to be let go", func() bool {
		return bufferedIn(s, "memory") == 0 && bufferedIn(s, "disk") == 0 &&
			metricValue(s, "go_goroutines") <= goroutines && metricValue(s, "process_open_fds") <= files
	})
}

func TestBufferedBodiesArriveWholeWithTheirTrailers(t *testing.T) {
	t.Parallel()
	const uploadSize = 1 << 20
	wantUp, wantDown := checksum(bodyOf(uploadSize))+"[chunked] [up]", checksum(bodyOf(fileSize))
	for _, folder := range []string{t.TempDir(), filepath.Join(t.TempDir(), "missing")} {
		s := harness.Start(t, poolYAML("max_in_flight: 1", fileBackend(t)), harness.Env("TMPDIR="+folder))
		for _, protocols := range []*http.Protocols{nil, cleartextHTTP2()} {
			req, _ := http.NewRequest(http.MethodPut, s.URL+"/chunks", bodyOf(uploadSize))
			req.Trailer = http.Header{"Note": {"up"}}
			res, err := clientOver(t, &http.Transport{Protocols: protocols}).Do(req)
			if err != nil {
				t.Fatal(err)
			}
			harness.Eventually(t, "the response to be buffered", func() bool { return bufferedIn(s, "memory") >= 128<<10 })
			if up, down := res.Header.Get("Seen"), checksum(res.Body); up != wantUp || down != wantDown || res.Trailer.Get("Note") != "down" {
				t.Errorf("%s: got %s up and %s down with %v, want %s and %s", res.Proto, up, down, res.Trailer, wantUp, wantDown)
			}
		}
	}
}

// withoutFolder starts a Sluice that can buffer no large body.
func withoutFolder(t *testing.T, slots int) *harness.Sluice {
	config := poolYAML(fmt.Sprintf("max_in_flight: %d, queue_timeout: 1m", slots), fileBackend(t))
	return harness.Start(t, config, harness.Env("TMPDIR="+filepath.Join(t.TempDir(), "missing")))
}

func TestTransfersThatDoNotFitGiveWayToOthers(t *testing.T) {
	t.Parallel()
	s := withoutFolder(t, 2)
	upload := stalledUpload(t, s, 1, 1<<40, 0)
	awaitQueue(t, s, 1, 0)
	stalledDownload(t, s, 2)
	s.WaitLog("cannot buffer a body")
	if got := s.Get("/").Status; got != 200 {
		t.Errorf("another client got %d", got)
	}
	upload.expectStatus(408)

	stalledDownload(t, s, 3)
	if got := s.Get("/").Status; got != 200 || metricValue(s, "sluice_backend_cut_off_total") != 2 {
		t.Errorf("another client got %d, after %d were cut off", got, metricValue(s, "sluice_backend_cut_off_total"))
	}
}

func TestStalledUploadGivesWayToAnotherThatDoesNotFit(t *testing.T) {
	t.Parallel()
	s := withoutFolder(t, 2)
	stalled := stalledUpload(t, s, 1, 1<<40, 0)
	awaitQueue(t, s, 1, 0)
	if got := s.Do(http.MethodPut, "/", strings.Repeat("x", 1<<20)).Status; got != 200 {
		t.Errorf("the second upload got %d", got)
	}
	stalled.expectStatus(408) // although a slot was free all along
}

func TestCrowdOfSlowDownloadsLeavesHalfTheSlotsFree(t *testing.T) {
	t.Parallel()
	const slots, crowd = 4, 100
	s := withoutFolder(t, slots)
	for i := range crowd {
		dialSocket(t, s.Addr).get(fmt.Sprint("/file?", i), fromNetwork(i))
	}
	harness.Eventually(t, "the crowd to wait beside free slots", func() bool {
		return metricValue(s, "sluice_backend_cut_off_total") >= slots && metricValue(s, inFlightMetric) == slots/2
	})
	if got, waiting := s.Get("/").Status, metricValue(s, queuedMetric); got != 200 || waiting < crowd/2 {
		t.Errorf("another client got %d, when %d of the crowd still waited", got, waiting)
	}
}

func TestPageOvertakesACrowdOfLargeDownloads(t *testing.T) {
	t.Parallel()
	s, b := startWithSocketBackend(t, "max_in_flight: 1, queue_timeout: 1m")
	download := func(i int) { dialSocket(t, s.Addr).get(fmt.Sprint("/file?", i), fromNetwork(i)) }
	download(0)
	const crowd = 5
	backend := b.accept()
	backend.head()
	for i := range crowd {
		download(1 + i)
	}
	awaitQueue(t, s, 1, crowd)
	askAs(t, s, 9)
	awaitQueue(t, s, 1, crowd+1)
	backend.sayHead(fmt.Sprint("HTTP/1.1 200 OK | Content-Length: ", 4*fileSize))
	_, _ = io.Copy(backend.Conn, bodyOf(4*fileSize))
	if head := backend.head(); !strings.HasPrefix(head, "GET /9 ") {
		t.Errorf("the next request is %q", head)
	}
}

func TestLongBodyGets413AndCostsNoQuota(t *testing.T) {
	t.Parallel()
	b := newSocketBackend(t)
	s := harness.Start(t, `
backends: [{name: capped, urls: ["`+b.URL+`"], max_in_flight: 1}, {name: open, urls: ["`+fileBackend(t)+`"]}]
limits: [{name: yearly, algorithm: quota, rate: 10/year}]
routes:
  - {path: /capped, backend: capped, max_body: 4, limits: [yearly]}
  - {path: /open, backend: open, max_body: 4, limits: [yearly]}
  - {path: /, backend: open}
`)
	const chunked = "Transfer-Encoding: chunked || 3\r\nabc\r\n"
	post := func(path, rest string) *socket {
		return dialSocket(t, s.Addr).sayMessage("POST " + path + " HTTP/1.1 | Host: a | " + rest)
	}
	for _, path := range []string{"/capped", "/open", "/OPEN"} {
		for _, rest := range []string{"Content-Length: 5 || abcde", "Content-Length: 5 | Expect: 100-continue", chunked + "2\r\nde\r\n0\r\n\r\n"} {
			post(path, rest).expectStatus(413)
		}
	}
	post("/open", chunked+"1\r\nd\r\n0\r\n\r\n").expectStatus(200)
	client := post("/capped", "Content-Length: 4 || abcd")
	b.accept().expectMessage("POST /capped HTTP/1.1 | Content-Length: 4 | Host: a || abcd", "").sayHead(emptyOK)
	if got := client.expectStatus(200).Get("X-RateLimit-Remaining"); got != "8" {
		t.Errorf("%s of 10 are left after two forwarded requests", got)
	}
}
