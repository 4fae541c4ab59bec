//go:build unix

package test

import (
	"errors"
	"net"
	"strings"
	"syscall"
	"testing"

	"sluice/test/harness"
)

func TestTargetArrivesByteForByte(t *testing.T) {
	t.Parallel()
	b := newSocketBackend(t)
	s := harness.Start(t, `routes: [{path: /, backend: "`+b.URL+`"}, {path: /v1, strip_prefix: true, backend: "`+b.URL+`"}]`)
	client := dialSocket(t, s.Addr).get("/")
	backend := b.accept().expectHead("GET / HTTP/1.1 | Host: app.example")
	roundTrip := func(sent, want string, added ...string) {
		backend.sayHead(emptyOK)
		client.expectHead(emptyOK).say("GET " + sent + " HTTP/1.1\r\nHost: App.Example.:81\r\n\r\n")
		backend.expectHead("GET " + want + " HTTP/1.1 | Host: App.Example.:81" + strings.Join(added, ""))
	}
	for _, target := range []string{
		"/?a=1;b=2", "/?z=1&a=%zz&a", "/a/%2F/b", "/a%2fb|c", "/caf\xc3\xa9/\xff?\xfe", "/a?", "/a??b#c", `/a\b"<>{}^`,
		"//a//b", "//a%2Fb|c?d;e", "///", "/%7e%41", "/a;v=1", "//" + strings.Repeat("long|", 4000),
	} {
		roundTrip(target, target)
	}
	roundTrip("/v1/a%2Fb|c?x=1;y", "/a%2Fb|c?x=1;y", " | X-Forwarded-Prefix: /v1")
	roundTrip("/v1?x", "/?x", " | X-Forwarded-Prefix: /v1")
}

// Each exchange is what the client sends, the backend gets, the backend sends
// and the client gets: a head, and after " || " a body.
func TestMessagesPassAsSent(t *testing.T) {
	t.Parallel()
	const get, chunks = "GET / HTTP/1.1 | Host: a", "3\r\nabc\r\n0\r\nSum: 6\r\n\r\n"
	s, b := startWithSocketBackend(t, "")
	for _, x := range []struct{ name, request, forwarded, response, relayed string }{
		{name: "nothing is added or guessed", request: get, response: "HTTP/1.1 200 OK | Content-Length: 6 || <html>"},
		{
			name: "nothing is unpacked", request: "GET / HTTP/1.1 | Accept-Encoding: gzip | Host: a | User-Agent: old",
			response: "HTTP/1.1 200 OK | Content-Encoding: gzip | Content-Length: 2 || \x1f\x8b",
		},
		{
			name: "repeated headers", request: "GET / HTTP/1.1 | Cookie: a=1 | Cookie: b=2 | Empty:  | Host: a | Under_score: \xe9",
			response: "HTTP/1.1 302 Found | Content-Length: 0 | Location: http://10.0.0.5/ | Set-Cookie: a=1, x | Set-Cookie: b=2",
		},
		{name: "HEAD", request: "HEAD / HTTP/1.1 | Host: a", response: "HTTP/1.1 200 OK | Content-Length: 1234"},
		{name: "304", request: get + ` | If-None-Match: "x"`, response: `HTTP/1.1 304 Not Modified | Etag: "x"`},
		{
			name: "range", request: get + " | Range: bytes=2-4",
			response: "HTTP/1.1 206 Partial Content | Content-Length: 3 | Content-Range: bytes 2-4/9 || cde",
		},
		{name: "a stated empty body", request: "DELETE / HTTP/1.1 | Content-Length: 0 | Host: a", response: emptyOK},
		{
			name: "a signed empty body", request: "GET / HTTP/1.1 | Content-Length: 0 | Host: a",
			forwarded: get + " | content-length: 0", response: emptyOK,
		},
		{
			name: "a signed empty body of a HEAD", request: "HEAD / HTTP/1.1 | Content-Length: 0 | Host: a",
			forwarded: "HEAD / HTTP/1.1 | Host: a | content-length: 0", response: emptyOK,
		},
		{name: "several agents", request: get + " | user-agent:  | user-agent: b", response: emptyOK},
		{name: "headers named beside close", request: get, response: emptyOK + " | Connection: close, X-Hop | X-Hop: 1", relayed: emptyOK},
		{
			name: "headers named below close", request: get,
			response: emptyOK + " | Connection: close | Connection: X-Hop | X-Hop: 1", relayed: emptyOK,
		},
		{name: "WebDAV", request: "PROPFIND / HTTP/1.1 | Content-Length: 4 | Host: a || <a/>", response: emptyOK},
		{
			name: "trailers", request: "POST / HTTP/1.1 | Host: a | Trailer: Sum | Transfer-Encoding: chunked || " + chunks,
			response: "HTTP/1.1 200 OK | Trailer: Sum | Transfer-Encoding: chunked || " + chunks,
		},
		{name: "unannounced trailers", request: get, response: "HTTP/1.1 200 OK | Transfer-Encoding: chunked || " + chunks},
		{
			name: "a close-delimited HTTP/1.0 response", request: get,
			response: "HTTP/1.0 200 OK || abc", relayed: "HTTP/1.1 200 OK | Transfer-Encoding: chunked || 3\r\nabc\r\n0\r\n\r\n",
		},
		{
			name: "an HTTP/1.0 client", request: "GET / HTTP/1.0", forwarded: "GET / HTTP/1.1 | Host: " + b.Addr().String(),
			response: "HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK | Transfer-Encoding: chunked || " + chunks, relayed: "HTTP/1.0 200 OK || abc",
		},
		{
			name: "hop-by-hop headers", request: get + " | Connection: Secret | Secret: 1 | Keep-Alive: 5", forwarded: get,
			response: emptyOK + " | Connection: Secret | Secret: 1", relayed: emptyOK,
		},
		{
			name: "other upgrades", request: get + " | Connection: Upgrade, HTTP2-Settings | Upgrade: h2c | HTTP2-Settings: AA", forwarded: get,
			response: emptyOK,
		},
	} {
		t.Log(x.name)
		client := dialSocket(t, s.Addr).sayMessage(x.request)
		backend := b.accept().expectMessage(x.forwarded, x.request)
		backend.sayMessage(x.response)
		_ = backend.Conn.(*net.TCPConn).CloseWrite()
		client.expectMessage(x.relayed, x.response)
		backend.expectEnd("")
	}
}

func (s *socket) sayMessage(message string) *socket {
	head, body, _ := strings.Cut(message, " || ")
	return s.say(strings.ReplaceAll(head, " | ", "\r\n") + "\r\n\r\n" + body)
}

func (s *socket) expectMessage(changed, original string) *socket {
	s.t.Helper()
	if changed == "" {
		changed = original
	}
	head, body, _ := strings.Cut(changed, " || ")
	return s.expectHead(head).expect(body)
}

func TestHostAndHeaderCaseSettings(t *testing.T) {
	t.Parallel()
	s, b := startWithSocketBackend(t, "host: app.internal, header_case: [SOAPAction, x-legacy-ID]")
	dialSocket(t, s.Addr).get("/", "soapaction: go", "X-LEGACY-id: 1", "x-other: 2")
	b.accept().expectHead("GET / HTTP/1.1 | Host: app.internal | SOAPAction: go | X-Other: 2 | x-legacy-ID: 1")
}

func TestInterimResponses(t *testing.T) {
	t.Parallel()
	const put = "PUT / HTTP/1.1 | Content-Length: 3 | Expect: 100-continue | Host: a"
	s, b := startWithSocketBackend(t, "")
	exchange := func() (client, backend *socket) {
		client = dialSocket(t, s.Addr).sayHead(put)
		return client, b.accept().expectHead(put)
	}
	const closingOK = emptyOK + " | Connection: close"

	client, backend := exchange()
	backend.sayHead("HTTP/1.1 100 Continue")
	client.expectHead("HTTP/1.1 100 Continue").say("abc")
	backend.expect("abc").sayHead("HTTP/1.1 103 Early Hints | Link: </a.css> | Connection: close, X-Hop | X-Hop: 1 | Keep-Alive: 5")
	client.expectHead("HTTP/1.1 103 Early Hints | Link: </a.css>")
	backend.sayHead(closingOK)
	client.expectHead(emptyOK)

	client, backend = exchange() // the backend refuses: no 100 first
	backend.sayHead("HTTP/1.1 403 Forbidden | Content-Length: 2").say("no")
	client.expectHead("HTTP/1.1 403 Forbidden | Connection: close | Content-Length: 2").expect("no")
	backend.expectEnd("")

	client, backend = exchange() // the backend has never heard of Expect
	client.expectHead("HTTP/1.1 100 Continue").say("abc")
	backend.expect("abc").sayHead(closingOK)
	client.expectHead(emptyOK)
}

func TestPiecesArePassedOnAsTheyCome(t *testing.T) {
	t.Parallel()
	s, b := startWithSocketBackend(t, "")
	const post = "POST / HTTP/1.1 | Content-Length: 6 | Host: a"
	client := dialSocket(t, s.Addr).sayHead(post).say("up")
	backend := b.accept().expectHead(post).expect("up")
	client.say("load")
	backend.expect("load").sayHead("HTTP/1.1 200 OK | Content-Length: 8").say("down")
	client.expectHead("HTTP/1.1 200 OK | Content-Length: 8").expect("down")
	backend.say("load")
	client.expect("load").get("/events")

	const events = "HTTP/1.1 200 OK | Content-Type: text/event-stream; charset=utf-8 | Transfer-Encoding: chunked"
	backend.head()
	backend.sayHead(events)
	client.expectHead(events)
	for _, event := range []string{"9\r\ndata: 1\n\n\r\n", "9\r\ndata: 2\n\n\r\n"} {
		backend.say(event)
		client.expect(event)
	}
	_ = client.Close()
	backend.expectEnd("")
}

func TestAnswerMayComeBeforeTheUploadEnds(t *testing.T) {
	t.Parallel()
	s, b := startWithSocketBackend(t, "")
	for range 10 {
		client := dialSocket(t, s.Addr).sayHead("POST / HTTP/1.1 | Content-Length: 100000000 | Host: a")
		go client.say(strings.Repeat("x", 1<<20))
		backend := b.accept()
		backend.head()
		_ = backend.sayHead("HTTP/1.1 413 Too Large | Content-Length: 3").say("big").Close()
		client.expectHead("HTTP/1.1 413 Request Entity Too Large | Connection: close | Content-Length: 3").expect("big")
	}

	client := dialSocket(t, s.Addr).sayHead("POST / HTTP/1.1 | Content-Length: 4 | Host: a").say("ab")
	backend := b.accept()
	backend.head()
	backend.expect("ab").sayHead("HTTP/1.1 200 OK | Content-Length: 4").say("AB")
	client.expectHead("HTTP/1.1 200 OK | Connection: close | Content-Length: 4").expect("AB").say("cd")
	backend.expect("cd").say("CD")
	client.expectEnd("CD")
}

func TestBrokenResponseStaysBroken(t *testing.T) {
	t.Parallel()
	s, b := startWithSocketBackend(t, "")
	for _, message := range []string{
		"HTTP/1.1 200 OK | Content-Length: 9 || abc",
		"HTTP/1.1 200 OK | Content-Length: 9",
		"HTTP/1.1 200 OK | Transfer-Encoding: chunked",
		"HTTP/1.1 200 OK | Transfer-Encoding: chunked || 3\r\nabc\r\n",
	} {
		client, backend := dialSocket(t, s.Addr).get("/"), b.accept()
		backend.head()
		_ = backend.sayMessage(message).Close()
		client.expectMessage(message, "").expectEnd("")
	}
	s.WaitLog("response broke off")
}

func TestBrokenResponseDoesNotLookWholeToHTTP10(t *testing.T) {
	t.Parallel()
	s, b := startWithSocketBackend(t, "")
	client := dialSocket(t, s.Addr).sayHead("GET / HTTP/1.0")
	backend := b.accept()
	backend.head()
	backend.sayHead("HTTP/1.1 200 OK | Transfer-Encoding: chunked").say("4\r\npart\r\n")
	client.expectHead("HTTP/1.0 200 OK").expect("part")
	_ = backend.Close()
	if _, err := client.in.ReadByte(); !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("got %v, want a reset", err)
	}
}

func TestClientMayCloseItsSendingSide(t *testing.T) {
	t.Parallel()
	s, b := startWithSocketBackend(t, "")
	client := dialSocket(t, s.Addr).sayHead("GET / HTTP/1.0")
	_ = client.Conn.(*net.TCPConn).CloseWrite()
	backend := b.accept()
	backend.head()
	backend.sayMessage("HTTP/1.1 200 OK | Content-Length: 2 || ok")
	client.expectHead("HTTP/1.0 200 OK | Content-Length: 2").expectEnd("ok")
}

const (
	webSocketRequest  = "GET /ws HTTP/1.1 | Connection: Upgrade | Host: a | Upgrade: websocket"
	webSocketResponse = "HTTP/1.1 101 Switching Protocols | Connection: Upgrade | Upgrade: websocket"
)

func openTunnel(s *harness.Sluice, b *socketBackend) (client, backend *socket) {
	b.t.Helper()
	client = dialSocket(b.t, s.Addr).sayMessage(webSocketRequest + " || early")
	backend = b.accept().expectHead(webSocketRequest).sayMessage(webSocketResponse + " || hello")
	return client.expectHead(webSocketResponse).expect("hello"), backend.expect("early")
}

func TestOnlyWebSocketsAreTunnelled(t *testing.T) {
	t.Parallel()
	s, b := startWithSocketBackend(t, "")
	client, backend := openTunnel(s, b)
	_ = client.say("ping").Close()
	backend.expectEnd("ping")

	client, backend = openTunnel(s, b)
	_ = backend.say("bye").Close()
	client.expectEnd("bye")

	for _, asked := range []string{"h2c", "websocket"} {
		client = dialSocket(t, s.Addr).get("/", "Connection: Upgrade", "Upgrade: "+asked)
		backend = b.accept()
		backend.head()
		backend.sayHead("HTTP/1.1 101 Switching Protocols | Connection: Upgrade | Upgrade: h2c").expectEnd("")
		client.expectStatus(502)
	}
}

func TestChunkThatEndsLikeABodyIsStillStreamed(t *testing.T) {
	t.Parallel()
	s, b := startWithSocketBackend(t, "")
	client := askAs(t, s, 1)
	backend := b.accept().expectHead(askedBy(1)).say("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nff\r\nhalf\r\n0\r\n\r\n")
	client.expectHead("HTTP/1.1 200 OK | Transfer-Encoding: chunked")
	_ = client.Close()
	backend.expectEnd("")
}

func TestChunkedBodyThatComesWithItsHeadersKeepsItsTrailers(t *testing.T) {
	t.Parallel()
	s, b := startWithSocketBackend(t, "")
	const head = "HTTP/1.1 200 OK\r\nConnection: keep-alive, Hop\r\nHop: 1\r\nKeep-Alive: timeout=5\r\nTransfer-Encoding: chunked\r\n\r\n"
	client := askAs(t, s, 1)
	backend := b.accept()
	for _, body := range []string{"0\r\n\r\n", "2\r\nok\r\n0\r\n\r\n", "2\r\nok\r\n0\r\nSum: 0\r\n\r\n"} {
		backend.head()
		backend.say(head + body)
		client.expectHead("HTTP/1.1 200 OK | Transfer-Encoding: chunked").expect(body).get("/")
	}
}
