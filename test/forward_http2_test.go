//go:build unix

package test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"sluice/test/child"
	"sluice/test/harness"
)

func cleartextHTTP2() *http.Protocols {
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	return &protocols
}

func clientOver(t *testing.T, transport *http.Transport) *http.Client {
	t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport, Timeout: child.Patience}
}

// echoLines speaks like a gRPC service: a stream each way, then trailers.
func echoLines(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/grpc")
	w.Header().Set("Seen", fmt.Sprint(r.Proto, " ", r.RequestURI, " ", r.Header["Te"]))
	if r.URL.Path == "/missing" {
		w.Header().Set("Grpc-Status", "12")
		return
	}
	for lines := bufio.NewScanner(r.Body); lines.Scan(); {
		fmt.Fprintln(w, strings.ToUpper(lines.Text()))
		w.(http.Flusher).Flush()
	}
	w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
}

func expectGRPCStream(t *testing.T, s *harness.Sluice) {
	t.Helper()
	body, feed := io.Pipe()
	req, _ := http.NewRequest(http.MethodPost, s.URL+"/echo.Echo/Lines", body)
	req.Header = http.Header{"Content-Type": {"application/grpc"}, "Te": {"trailers"}}
	go fmt.Fprintln(feed, "one")
	res, err := clientOver(t, &http.Transport{Protocols: cleartextHTTP2()}).Do(req)
	if err != nil {
		t.Fatal(err)
	}
	answers := bufio.NewReader(res.Body)
	first, _ := answers.ReadString('\n')
	fmt.Fprintln(feed, "two")
	second, _ := answers.ReadString('\n')
	_ = feed.Close()
	rest, err := io.ReadAll(answers)
	got := fmt.Sprint(res.Header.Get("Seen"), "\n", first, second, string(rest), err, res.Trailer)
	if want := "HTTP/2.0 /echo.Echo/Lines [trailers]\nONE\nTWO\n<nil> map[Grpc-Status:[0]]"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestGRPCToH2CBackend(t *testing.T) {
	t.Parallel()
	b := httptest.NewUnstartedServer(http.HandlerFunc(echoLines))
	b.Config.Protocols = cleartextHTTP2()
	b.Start()
	t.Cleanup(b.Close)
	s := harness.Start(t, poolYAML("", "h2c://"+refusingAddr(t), "h2c://"+b.Listener.Addr().String()))
	expectGRPCStream(t, s)
	expectGRPCStream(t, s)

	res, err := clientOver(t, &http.Transport{Protocols: cleartextHTTP2()}).Post(s.URL+"/missing", "application/grpc", strings.NewReader("x"))
	if err != nil || res.Header.Get("Grpc-Status") != "12" || res.ContentLength != 0 {
		t.Errorf("a trailers-only answer must end with its headers: got %+v, %v", res, err)
	}
	for _, target := range []string{"/a%2Fb|c?x;y", "//a%2Fb|c"} {
		if got := dialSocket(t, s.Addr).get(target).expectStatus(200).Get("Seen"); got != "HTTP/2.0 "+target+" []" {
			t.Errorf("got %q for %s", got, target)
		}
	}
}

func TestGRPCCallResetAtItsDeadlineIsDeadlineExceeded(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, poolYAML("", serveOnSocket(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/stream" {
			w.(http.Flusher).Flush()
		}
		panic(http.ErrAbortHandler)
	})))
	client := clientOver(t, &http.Transport{Protocols: cleartextHTTP2()})
	for _, x := range []struct{ path, timeout, want string }{
		{"/unary", "1n", "4"}, {"/stream", "1n", "4"}, {"/unary", "99999999H", "14"}, {"/stream", "1H", "reset"},
	} {
		req, _ := http.NewRequest(http.MethodPost, s.URL+x.path, nil)
		req.Header = http.Header{"Content-Type": {"application/grpc"}, "Grpc-Timeout": {x.timeout}}
		got := "reset"
		if res, err := client.Do(req); err == nil {
			if _, err = io.ReadAll(res.Body); err == nil {
				got = res.Header.Get("Grpc-Status") + res.Trailer.Get("Grpc-Status")
			}
			_ = res.Body.Close()
		}
		if got != x.want {
			t.Errorf("%+v: got %q", x, got)
		}
	}
}

func TestHTTP2ClientReachesHTTP1Backend(t *testing.T) {
	t.Parallel()
	b := newSocketBackend(t).serve(func(c *socket) {
		c.expectHead("POST /a%2Fb?x;y HTTP/1.1 | Content-Length: 2 | Cookie: a=1; b=2 | Host: a").expect("hi")
		c.sayMessage("HTTP/1.0 200 OK || <html>")
	})
	s := harness.Start(t, poolYAML("", b.URL))
	client := clientOver(t, &http.Transport{Protocols: cleartextHTTP2(), DisableCompression: true})
	send := func(target string) (*http.Response, string) {
		req, _ := http.NewRequest(http.MethodPost, s.URL, strings.NewReader("hi"))
		req.URL, req.Host = &url.URL{Scheme: "http", Host: s.Addr, Opaque: target}, "a"
		req.Header = http.Header{"Cookie": {"a=1", "b=2"}, "User-Agent": {""}}
		res, err := client.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(res.Body)
		return res, string(body)
	}
	if res, body := send("/a%2Fb?x;y"); res.ProtoMajor != 2 || body != "<html>" || res.Header["Content-Type"] != nil {
		t.Errorf("got %+v with %q", res, body)
	}
	// The backend would take the first word for the whole target.
	if res, _ := send("/login x"); res.StatusCode != http.StatusBadRequest {
		t.Errorf("got %d for a target with a space", res.StatusCode)
	}
}
