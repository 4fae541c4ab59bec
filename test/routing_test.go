package test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sluice/test/child"
	"sluice/test/harness"
)

// A mirror is a backend that answers with the request it got, and with the
// status that the parameter "status" asks for.
type mirror struct {
	URL  string
	hits atomic.Int64
}

type mirrored struct {
	Target string
	Header http.Header
}

func startMirror(t *testing.T) *mirror {
	m := &mirror{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.hits.Add(1)
		w.Header().Set("X-RateLimit-Limit", "the backend's")
		w.Header().Set("Access-Control-Expose-Headers", "X-Own")
		if status, err := strconv.Atoi(r.URL.Query().Get("status")); err == nil {
			w.WriteHeader(status)
		}
		_ = json.NewEncoder(w).Encode(mirrored{r.RequestURI, r.Header})
	}))
	t.Cleanup(server.Close)
	m.URL = server.URL
	return m
}

// config puts the mirror's URL in place of MIRROR.
func (m *mirror) config(yaml string) string {
	return strings.ReplaceAll(yaml, "MIRROR", strconv.Quote(m.URL))
}

func mirroredBy(t *testing.T, r harness.Response) (seen mirrored) {
	t.Helper()
	if err := json.Unmarshal([]byte(r.Body), &seen); err != nil || r.Status != http.StatusOK {
		t.Fatalf("the backend did not answer: %d %s", r.Status, r.Body)
	}
	return seen
}

// sendVerbatim writes a request's head as given, with \n as the end of a line,
// and returns the first response, even if that is a 100.
func sendVerbatim(t *testing.T, s *harness.Sluice, head string) harness.Response {
	t.Helper()
	conn, err := net.Dial("tcp", s.Addr)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(child.Patience))
	fmt.Fprint(conn, strings.ReplaceAll(head+"\n\n", "\n", "\r\n"))
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatalf("%q: %v", head, err)
	}
	body, _ := io.ReadAll(response.Body)
	return harness.Response{Status: response.StatusCode, Header: response.Header, Body: string(body)}
}

func requireStatus(t *testing.T, what string, r harness.Response, want int) {
	t.Helper()
	if r.Status != want {
		t.Fatalf("%s: got %d, want %d: %s", what, r.Status, want, r.Body)
	}
}

// requireStatuses sends one GET for each status expected, and returns the last answer.
func requireStatuses(t *testing.T, s *harness.Sluice, path string, want []int, headers ...string) (last harness.Response) {
	t.Helper()
	for i, status := range want {
		last = s.Get(path, headers...)
		requireStatus(t, fmt.Sprint("request ", i+1, " for ", path, " ", headers), last, status)
	}
	return last
}

// expectFields compares headers, with their lines joined by " | ".
func expectFields(t *testing.T, h http.Header, want map[string]string) {
	t.Helper()
	for name, value := range want {
		if got := strings.Join(h.Values(name), " | "); got != value {
			t.Errorf("%s: got %q, want %q", name, got, value)
		}
	}
}

func TestNoSpellingOfPathOrHostDodgesALimit(t *testing.T) {
	t.Parallel()
	backend := startMirror(t)
	s := harness.Start(t, backend.config(`
limits:
  - {name: login, rate: 1/day}
  - {name: shop, rate: 1/day}
routes:
  - {backend: MIRROR}
  - {path: /login, methods: [POST], backend: MIRROR, limits: [login]}
  - {host: example.com, path: /shop, backend: MIRROR, limits: [shop]}
`))
	requireStatus(t, "the first login", s.Do("POST", "/login", ""), 200)
	requireStatuses(t, s, "/shop", []int{200}, "Host: example.com")
	for head, want := range map[string]int{
		"POST //login HTTP/1.1\nHost: a":                429,
		"POST /LOGIN HTTP/1.1\nHost: a":                 429,
		"POST /login;v=1 HTTP/1.1\nHost: a":             429,
		"POST /%6Cogin/ HTTP/1.1\nHost: a":              429,
		"POST /\\login HTTP/1.1\nHost: a":               429,
		"POST http://a/login HTTP/1.1\nHost: a":         429,
		"post /login HTTP/1.0":                          429,
		"GET /shop HTTP/1.1\nHost: example.com.":        429,
		"GET /shop HTTP/1.1\nHost: EXAMPLE.com:8080":    429,
		"GET http://example.com/shop HTTP/1.1\nHost: a": 429,
		"POST /a/../login HTTP/1.1\nHost: a":            400,
		"POST /%2e/login HTTP/1.1\nHost: a":             429,
		"POST /login#a HTTP/1.1\nHost: a":               400,
		"POST http:login HTTP/1.1\nHost: a":             400,
		"POST * HTTP/1.1\nHost: a":                      400,
		"CONNECT " + s.Addr + " HTTP/1.1\nHost: a":      400,
	} {
		requireStatus(t, head, sendVerbatim(t, s, head), want)
	}
	sendVerbatim(t, s, "OPTIONS * HTTP/1.1\nHost: a")
	if n := backend.hits.Load(); n != 2 {
		t.Errorf("the backend got %d requests, want 2", n)
	}
}

func TestRoutedTargetsKeepTheirBytes(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, startMirror(t).config(`
routes:
  - {path: /a, backend: MIRROR}
  - {path: /v1, strip_prefix: true, backend: MIRROR}
`))
	for target, want := range map[string]string{
		"/a?a=1;b=2": "/a?a=1;b=2", "/a/%2F/b": "/a/%2F/b", "//A;x/b|c": "//A;x/b|c", "http://h/a?b": "/a?b",
		"/v1": "/", "/v1?a": "/?a", "/V1;x//a%2Fb": "//a%2Fb", "/v1%2Fa": "/a",
	} {
		if got := mirroredBy(t, sendVerbatim(t, s, "GET "+target+" HTTP/1.0")).Target; got != want {
			t.Errorf("%s arrived as %s, want %s", target, got, want)
		}
	}
	requireStatuses(t, s, "/apiary", []int{404})
	if strings.Contains(strings.ToLower(s.Logs()), "warn") {
		t.Error("requests without a Host gave a warning")
	}
}
