//go:build unix

package test

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"sluice/test/harness"
	"sluice/test/redistest"
)

// refusingAddr is an address on which nothing listens, and which the system
// does not hand to another test.
func refusingAddr(t *testing.T) string { return fmt.Sprint("127.0.0.1:", redistest.Port(t)) }

// answerAs answers each request with the name, on a connection of its own.
func answerAs(name string) func(*socket) {
	return func(c *socket) {
		if c.head() != "" {
			c.sayMessage("HTTP/1.0 200 OK || " + name)
		}
	}
}

func TestLeastBusyAvoidsTheBusyURL(t *testing.T) {
	t.Parallel()
	busy, idle := newSocketBackend(t), newSocketBackend(t).serve(answerAs("idle"))
	s := harness.Start(t, poolYAML("", busy.URL))
	askAs(t, s, 1)
	busy.accept().expectHead(askedBy(1))
	other := newSocketBackend(t).serve(answerAs("other"))
	s.Reload(poolYAML("", busy.URL, idle.URL, other.URL))
	served := map[string]int{}
	for range 12 {
		served[s.Get("/").Body]++
	}
	if served["idle"] < 4 || served["other"] < 4 || len(served) != 2 {
		t.Errorf("got %v", served)
	}
}

func TestBalanceByClientMovesOnlyTheClientsOfALostURL(t *testing.T) {
	t.Parallel()
	a, b, c := listenSocket(t, refusingAddr(t)), newSocketBackend(t), newSocketBackend(t)
	a.serve(answerAs("a"))
	b.serve(answerAs("b"))
	c.serve(answerAs("c"))
	homes := func(s *harness.Sluice) map[int]string {
		homes := map[int]string{}
		for client := range 60 {
			homes[client] = s.Get("/", fmt.Sprint("X-Forwarded-For: 192.0.2.", client)).Body
		}
		return homes
	}
	s := harness.Start(t, poolYAML("balance: client", a.URL, b.URL, c.URL))
	before := homes(s)
	if all := fmt.Sprint(before); !strings.Contains(all, ":a") || !strings.Contains(all, ":b") || !strings.Contains(all, ":c") {
		t.Errorf("a URL has no client: %v", before)
	}
	if peer := homes(harness.Start(t, poolYAML("balance: client", c.URL, a.URL, b.URL))); !maps.Equal(peer, before) {
		t.Errorf("another instance disagrees:\n%v\n%v", before, peer)
	}
	_ = a.Close()
	for client, home := range homes(s) {
		if home != "b" && home != "c" || before[client] != "a" && home != before[client] {
			t.Errorf("client %d went from %s to %s", client, before[client], home)
		}
	}
}

func TestRefusingURLIsSkippedAndComesBack(t *testing.T) {
	t.Parallel()
	addr := refusingAddr(t)
	up := newSocketBackend(t).serve(func(c *socket) {
		c.head()
		c.expect("body").sayMessage("HTTP/1.0 200 OK || up")
	})
	s := harness.Start(t, poolYAML("", "http://"+addr, up.URL))
	for range 4 {
		if res := s.Do(http.MethodPost, "/", "body"); res.Body != "up" {
			t.Fatalf("got %+v", res)
		}
	}
	s.WaitLog("URL is unreachable")
	listenSocket(t, addr).serve(answerAs("back"))
	s.WaitLog("reachable again")
	harness.Eventually(t, "the URL to get requests", func() bool { return s.Do(http.MethodPost, "/", "body").Body == "back" })
	if n := strings.Count(s.Logs(), "URL is unreachable"); n != 1 {
		t.Errorf("the outage was logged %d times", n)
	}
}

func TestHealthCheckTakesAURLOutAndBack(t *testing.T) {
	t.Parallel()
	var well atomic.Bool
	ailing := newSocketBackend(t).serve(func(c *socket) {
		if c.head() == "GET /health?deep HTTP/1.1 | Connection: close | Host: app.internal | User-Agent: sluice-health-check" && !well.Load() {
			c.sayHead("HTTP/1.0 503 Unwell")
		} else {
			c.sayMessage("HTTP/1.0 200 OK || ailing")
		}
	})
	sound := listenSocket(t, refusingAddr(t)).serve(answerAs("sound"))
	s := harness.Start(t, poolYAML(`host: app.internal, health_check: {path: "/health?deep", interval: 100ms}`, ailing.URL, sound.URL))
	s.WaitLog("fails its health check")
	if got := s.Get("/").Body + s.Get("/").Body; got != "soundsound" {
		t.Errorf("got %s", got)
	}
	well.Store(true)
	s.WaitLog("passes its health check again")
	if got := s.Get("/").Body + s.Get("/").Body; !strings.Contains(got, "ailing") {
		t.Errorf("got %s", got)
	}
	well.Store(false)
	_ = sound.Close()
	harness.Eventually(t, "both URLs to fail", func() bool { return strings.Count(s.Logs(), "fails its health check") == 3 })
	if got := s.Get("/").Body; got != "ailing" {
		t.Errorf("with no healthy URL any must do, got %s", got)
	}
}

func TestOnlySafeRequestsAreSentAgain(t *testing.T) {
	t.Parallel()
	var runs atomic.Int32
	crash := func(c *socket) {
		for head := c.head(); head != ""; head = c.head() {
			if !strings.Contains(head, "/crash") {
				c.sayHead(emptyOK)
				continue
			}
			runs.Add(1)
			if strings.Contains(head, "/crash-late") {
				c.say("HTTP/1.1 2")
			}
			return
		}
	}
	var urls []string
	for range 3 {
		urls = append(urls, newSocketBackend(t).serve(crash).URL)
	}
	s := harness.Start(t, poolYAML("balance: client", urls...))
	for request, want := range map[string]int32{
		"POST /crash HTTP/1.1 | Host: a | Idempotency-Key: 1":     1,
		"DELETE /crash HTTP/1.1 | Host: a":                        1,
		"GET /crash HTTP/1.1 | Host: a | Content-Length: 2 || hi": 1,
		"GET /crash-late HTTP/1.1 | Host: a":                      1,
		"GET /crash HTTP/1.1 | Host: a":                           3, // the idle connection, a new one, another URL
	} {
		runs.Store(0)
		client := dialSocket(t, s.Addr)
		client.get("/").expectStatus(200)
		client.sayMessage(request).expectStatus(502)
		if got := runs.Load(); got != want {
			t.Errorf("%s ran %d times, want %d", request, got, want)
		}
	}
}

func TestBackendThatClosesIdleConnectionsCausesNo502(t *testing.T) {
	t.Parallel()
	s, b := startWithSocketBackend(t, "")
	client := askAs(t, s, 1)
	first := b.accept().expectHead(askedBy(1)).sayHead(emptyOK)
	client.expectStatus(200)
	client.get("/2")
	_ = first.expectHead(askedBy(2)).Close() // it closes just as the request comes
	second := b.accept().expectHead(askedBy(2)).sayHead(emptyOK)
	client.expectStatus(200)

	_ = second.Conn.(interface{ CloseWrite() error }).CloseWrite() // it closes in good time
	second.expectEnd("")
	const post = "POST / HTTP/1.1 | Content-Length: 2 | Host: a || hi"
	client.sayMessage(post)
	b.accept().expectMessage(post, "").sayHead(emptyOK)
	client.expectStatus(200)
}

func TestFailuresGetTheirStatusAndLogTheirCause(t *testing.T) {
	t.Parallel()
	b := newSocketBackend(t).serve(func(c *socket) {
		switch head := c.head(); {
		case strings.Contains(head, "/garbage"):
			c.sayHead("SSH-2.0 hello")
		case strings.Contains(head, "/status"):
			c.sayHead("HTTP/1.1 099 Odd")
		default:
			c.head()
		}
	})
	s := harness.Start(t, `
backends: [{name: slow, urls: ["`+b.URL+`"], timeout: 100ms}]
routes: [{path: /, backend: "`+b.URL+`"}, {path: /slow, backend: slow}, {path: /down, backend: "http://`+refusingAddr(t)+`"}]`)
	for _, x := range []struct {
		path, cause string
		status      int
	}{
		{"/down", "connection refused", 502}, {"/garbage", "malformed HTTP", 502},
		{"/status", "invalid status", 502}, {"/slow", "no answer within", 504},
	} {
		dialSocket(t, s.Addr).get(x.path + "?token=secret").expectStatus(x.status)
		s.WaitLog(x.cause)
	}
	dialSocket(t, s.Addr).sayMessage("POST / HTTP/1.1 | Host: a | Transfer-Encoding: chunked || zz\r\n").expectStatus(400)
	dialSocket(t, s.Addr).sayMessage("POST / HTTP/1.1 | Host: a | Trailer: a b | Transfer-Encoding: chunked || 0\r\n\r\n").expectStatus(400)
	if strings.Contains(s.Logs(), "secret") {
		t.Error("a cause quotes the query")
	}
}

func TestSignedInConnectionServesOneClientConnection(t *testing.T) {
	t.Parallel()
	var open atomic.Int32
	// Like IIS, the backend remembers on the connection who has signed in.
	iis := func(c *socket) {
		challenged, user := false, ""
		for head := c.head(); head != ""; head = c.head() {
			if _, name, ok := strings.Cut(head, " type3-"); ok && challenged {
				user, _, _ = strings.Cut(name, " ")
				open.Add(1)
				defer open.Add(-1)
			}
			if challenged = strings.Contains(head, " type1"); user == "" {
				c.sayHead("HTTP/1.1 401 Unauthorized | Content-Length: 0 | WWW-Authenticate: NTLM")
			} else {
				c.sayHead(emptyOK + " | User: " + user)
			}
		}
	}
	config := poolYAML("", newSocketBackend(t).serve(iis).URL, newSocketBackend(t).serve(iis).URL)
	s := harness.Start(t, config)
	stranger, users := dialSocket(t, s.Addr), map[string]*socket{}
	for _, scheme := range []string{"NTLM", "negotiate"} {
		user := dialSocket(t, s.Addr)
		user.get("/").expectStatus(401)
		user.get("/", "Authorization: "+scheme+" type1").expectStatus(401)
		stranger.get("/").expectStatus(401)
		user.sayHead("POST / HTTP/1.1 | Host: a | Authorization: " + scheme + " type3-" + scheme).expectStatus(200)
		users[scheme] = user
	}
	s.Reload(config + "log: {level: info}")
	for name, user := range users {
		stranger.get("/").expectStatus(401)
		user.get("/", "X-Forwarded-For: 192.0.2.9").expectStatus(401) // another client of a load balancer
		if got := user.sayHead("POST / HTTP/1.1 | Host: a").expectStatus(200).Get("User"); got != name {
			t.Errorf("%s is served as %q", name, got)
		}
		_ = user.Close()
	}
	harness.Eventually(t, "the signed-in connections to close", func() bool { return open.Load() == 0 })
}

// The backend sends more than it announced, while other requests queue for its connection.
func TestSurplusBytesReachNoOtherClient(t *testing.T) {
	t.Parallel()
	const whole = "HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s"
	for _, size := range []int{0, 10, 16_342, 50_000} { // one ends just where the read buffer does
		body := strings.Repeat("x", size)
		b := newSocketBackend(t).serve(func(c *socket) {
			for c.head() != "" {
				c.say(fmt.Sprintf(whole+whole, size, body, 6, "secret"))
			}
		})
		s := harness.Start(t, poolYAML("max_in_flight: 1", b.URL))
		var clients sync.WaitGroup
		for range 8 {
			clients.Go(func() {
				for range 25 {
					if got := s.Get("/"); got.Status != 200 || got.Body != body {
						t.Errorf("%d bytes: got %d and %.20q", size, got.Status, got.Body)
					}
				}
			})
		}
		clients.Wait()
	}
}
