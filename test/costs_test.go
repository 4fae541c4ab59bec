//go:build unix

package test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"sluice/test/harness"
)

// costSite reserves 10 of 1000 for each request. /left shows what is left, and costs 1.
func costSite(t *testing.T, store, costFrom string) (*harness.Sluice, *socketBackend) {
	b := newSocketBackend(t)
	return harness.Start(t, store+fmt.Sprintf(`
admin: {listen: "127.0.0.1:0"}
log: {access: all}
limits: [{name: tokens, algorithm: quota, rate: 1000/year, cost_from: %s}]
routes: [{backend: %q, limits: [tokens], cost: 10}]`, costFrom, b.URL)), b
}

func awaitLeft(t *testing.T, s *harness.Sluice, want int) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint(want, " to be left"), func() bool {
		return strings.Contains(s.Get(s.AdminURL+"/api/clients/127.0.0.1").Body, fmt.Sprintf(`"remaining":%d,`, want))
	})
}

func chunkOf(text string) string { return fmt.Sprintf("%x\r\n%s\r\n", len(text), text) }

const plainGet = "GET / HTTP/1.1 | Host: app.example"

func TestCostFromAHeaderOrTrailerThatTheClientNeverGets(t *testing.T) {
	t.Parallel()
	harness.EachStore(t, func(t *testing.T, store string) {
		s, b := costSite(t, store, `"header:X-Cost"`)
		answers := make(chan harness.Response)
		ask := func() { go func() { answers <- s.Get("/", "Host: app.example", "User-Agent: ") }() }
		ask()
		backend := b.accept().expectHead(plainGet).sayHead("HTTP/1.1 200 OK | Content-Length: 0 | X-Cost: 3")
		expectFields(t, (<-answers).Header, map[string]string{"X-Cost": ""})
		awaitLeft(t, s, 997)

		go func() { answers <- sendVerbatim(t, s, "GET / HTTP/1.1\nHost: app.example") }()
		backend.expectHead(plainGet).sayHead(emptyOK)
		expectLeft(t, <-answers, "tokens", 987)
		adminAwaitMetrics(t, s, `sluice_limit_costs_missing_total{limit="tokens"} 1`)

		client := dialSocket(t, s.Addr).get("/", "Connection: close")
		backend.expectHead(plainGet).sayHead("HTTP/1.1 200 OK | Transfer-Encoding: chunked | Trailer: X-Cost, X-Sum").
			say(chunkOf("a") + "0\r\nX-Cost: 2000\r\nX-Sum: 1\r\n\r\n")
		if all := client.readAll(); strings.Contains(all, "X-Cost") || !strings.Contains(all, "X-Sum: 1") {
			t.Errorf("the client got %q", all)
		}
		s.WaitLog(`"units":{"tokens":2000}`)
		requireStatuses(t, s, "/", []int{429})
	})
}

func TestCostInAStreamCountsAlsoWhenTheClientLeaves(t *testing.T) {
	t.Parallel()
	s, b := costSite(t, "", `"json:usage.total_tokens"`)
	client := dialSocket(t, s.Addr).get("/", "Accept-Encoding: gzip")
	const event = `data: {"text":"\"usage\":{\"total_tokens\":1}"}` + "\n\n"
	backend := b.accept().expectHead("GET / HTTP/1.1 | Accept-Encoding: identity | Host: app.example").
		sayHead("HTTP/1.1 200 OK | Content-Type: text/event-stream | Transfer-Encoding: chunked").say(chunkOf(event))
	client.awaitText(event) // before the next is sent
	_ = client.Close()
	for range 200 { // enough for a write to the client to fail
		backend.say(chunkOf(strings.Repeat(event, 100)))
	}
	backend.say(chunkOf(`data: {"usage":{"total_to`) + chunkOf(`kens":120}}`+"\n\ndata: [DONE]\n\n") + chunkOf(""))
	awaitLeft(t, s, 880)
}

func TestCostFromBytesAndTime(t *testing.T) {
	t.Parallel()
	s, b := costSite(t, "", "bytes")
	dialSocket(t, s.Addr).get("/")
	b.accept().expectHead(plainGet).sayHead("HTTP/1.1 200 OK | Content-Length: 5").say("12345")
	awaitLeft(t, s, 995)

	// A request that runs into the timeout has used the backend for that long.
	s = harness.Start(t, `
limits: [{name: work, rate: 1/hour, burst: 100, cost_from: time}]
backends: [{name: app, urls: ["`+b.URL+`"], timeout: 150ms}]
routes: [{backend: app, limits: [work]}]`)
	requireStatuses(t, s, "/", []int{504, 429})
}

func (s *socket) readAll() string {
	all, _ := io.ReadAll(s.in) // an error shows in what is missing
	return string(all)
}

func (s *socket) awaitText(want string) {
	s.t.Helper()
	for got := ""; !strings.Contains(got, want); {
		line, err := s.in.ReadString('\n')
		if got += line; err != nil {
			s.t.Fatalf("got %q and then %v, want %q", got, err, want)
		}
	}
}
