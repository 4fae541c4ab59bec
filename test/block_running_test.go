//go:build unix

package test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"sluice/test/harness"
)

// withBlock adds clients.block to a poolYAML.
func withBlock(config, block string) string {
	return strings.Replace(config, "clients: {", "clients: {block: ["+block+"], ", 1)
}

func TestBlockEndsRunningRequestsAtEveryStage(t *testing.T) {
	t.Parallel()
	b := newSocketBackend(t)
	config := `
admin: {listen: "127.0.0.1:0"}
clients: {trusted_proxies: [127.0.0.1]}
backends: [{name: app, urls: ["` + b.URL + `"], max_in_flight: 3, queue_timeout: 1m}]
limits:
  - {name: pace, rate: 1/hour, burst: 1, max_wait: 2h}
  - {name: names, per: "body:name", rate: 9/s}
routes: [{path: /, backend: app}, {path: /paced, backend: app, limits: [pace]}, {path: /form, backend: app, limits: [names]}]
`
	s := harness.Start(t, config)
	tunnel, tunnelEnd := openTunnel(s, b)
	download, source := dialSocket(t, s.Addr).get("/paced"), b.accept()
	source.head()
	source.sayMessage("HTTP/1.1 200 OK | Content-Length: 99 || part")
	download.head()
	download.expect("part")
	streamed := dialSocket(t, s.Addr).sayMessage("POST / HTTP/1.1 | Content-Length: 99999999999 | Host: a")
	sink := b.accept()
	sink.head()
	unanswered, worker := dialSocket(t, s.Addr).get("/"), b.accept()
	worker.head()
	refused := []*socket{streamed, unanswered, dialSocket(t, s.Addr).get("/paced")}
	for _, message := range []string{
		"POST / HTTP/1.1 | Host: a | Content-Length: 9 || part",
		"POST / HTTP/1.1 | Host: a | Transfer-Encoding: chunked || 4\r\npart\r\n",
		"POST /form HTTP/1.1 | Host: a | Content-Type: application/json | Content-Length: 9 || {",
		"GET / HTTP/1.1 | Host: a",
	} {
		refused = append(refused, dialSocket(t, s.Addr).sayMessage(message))
	}
	innocent := askAs(t, s, 1)
	awaitQueue(t, s, 3, 2)

	s.Reload(withBlock(config, "127.0.0.1"))
	b.accept().expectHead(askedBy(1)).sayHead(emptyOK)
	innocent.expectStatus(200)
	for _, client := range refused {
		client.expectStatus(403)
	}
	for _, ended := range []*socket{tunnel, tunnelEnd, download, source, sink, worker} {
		ended.expectEnd("")
	}
	awaitQueue(t, s, 0, 0)
}

func TestBlockSparesTheOtherStreamsOfAProxy(t *testing.T) {
	t.Parallel()
	finish := make(chan struct{})
	b := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		select {
		case <-finish:
			_, _ = io.WriteString(w, "done")
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(b.Close)
	config := poolYAML("max_in_flight: 2, queue_timeout: 1m", b.URL)
	s, client := harness.Start(t, config), clientOver(t, &http.Transport{Protocols: cleartextHTTP2()})
	send := func(agent string, body io.Reader) *http.Response {
		req, _ := http.NewRequest(http.MethodPost, s.URL, body)
		req.Header.Set("User-Agent", agent)
		res, err := client.Do(req)
		if err != nil {
			t.Error(err)
			return &http.Response{Body: http.NoBody}
		}
		return res
	}
	good, bad, queued := send("good", nil), send("bad", nil), make(chan int)
	go func() { queued <- send("bad", strings.NewReader("body")).StatusCode }()
	awaitQueue(t, s, 2, 1)

	s.Reload(withBlock(config, "{user_agent: bad}"))
	if _, err := io.ReadAll(bad.Body); err == nil || <-queued != 403 {
		t.Error("a blocked request went on")
	}
	awaitQueue(t, s, 1, 0)
	close(finish)
	if got, err := io.ReadAll(good.Body); string(got) != "done" || err != nil {
		t.Errorf("the other stream got %q and %v", got, err)
	}
}
