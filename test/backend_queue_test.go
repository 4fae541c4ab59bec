//go:build unix

package test

import (
	"fmt"
	"strings"
	"testing"

	"sluice/test/harness"
)

const (
	inFlightMetric = "sluice_backend_in_flight"
	queuedMetric   = "sluice_backend_queued"
)

func awaitQueue(t *testing.T, s *harness.Sluice, inFlight, queued int) {
	t.Helper()
	harness.Eventually(t, fmt.Sprintf("%d in flight and %d queued", inFlight, queued), func() bool {
		return metricValue(s, queuedMetric) == queued && metricValue(s, inFlightMetric) == inFlight
	})
}

// askAs sends a request whose path is the client's number.
func askAs(t *testing.T, s *harness.Sluice, client int) *socket {
	return dialSocket(t, s.Addr).get(fmt.Sprint("/", client), fmt.Sprint("X-Forwarded-For: 192.0.2.", client))
}

func askedBy(client int) string { return fmt.Sprintf("GET /%d HTTP/1.1 | Host: app.example", client) }

func TestGreedyClientDelaysOnlyItself(t *testing.T) {
	t.Parallel()
	s, b := startWithSocketBackend(t, "max_in_flight: 4, queue_timeout: 1m")
	var clients, workers []*socket
	for range 100 {
		clients = append(clients, askAs(t, s, 1))
	}
	for range 4 {
		workers = append(workers, b.accept().expectHead(askedBy(1)))
	}
	awaitQueue(t, s, 4, 96)
	modest := askAs(t, s, 2)
	awaitQueue(t, s, 4, 97)

	workers[0].sayHead(emptyOK).expectHead(askedBy(2)).sayHead(emptyOK)
	modest.expectStatus(200)
	for range 96 { // a fifth connection would take some of these away
		workers[0].expectHead(askedBy(1)).sayHead(emptyOK)
	}
	for _, worker := range workers[1:] {
		worker.sayHead(emptyOK)
	}
	for _, client := range clients {
		client.expectStatus(200)
	}
	awaitQueue(t, s, 0, 0)
}

func TestQueueShedsTimesOutAndSurvivesReloads(t *testing.T) {
	t.Parallel()
	s, b := startWithSocketBackend(t, "max_in_flight: 1, queue_size: 2, queue_timeout: 1m")
	running := askAs(t, s, 1)
	worker := b.accept().expectHead(askedBy(1))
	older := askAs(t, s, 1)
	awaitQueue(t, s, 1, 1)
	newer := askAs(t, s, 1)
	awaitQueue(t, s, 1, 2)
	if got := askAs(t, s, 1).expectStatus(503).Get("Retry-After"); got != "1" {
		t.Errorf("got Retry-After %q", got)
	}
	other := askAs(t, s, 2)
	newer.expectStatus(503)
	s.WaitLog("queue is full")

	s.Reload(poolYAML("max_in_flight: 2, queue_size: 2, queue_timeout: 50ms", b.URL))
	second := b.accept().expectHead(askedBy(1))
	if got := askAs(t, s, 3).expectStatus(503).Get("Retry-After"); got != "1" {
		t.Errorf("got Retry-After %q", got)
	}
	s.WaitLog("queue_timeout")
	worker.sayHead(emptyOK).expectHead(askedBy(2)).sayHead(emptyOK)
	second.sayHead(emptyOK)
	for _, client := range []*socket{running, older, other} {
		client.expectStatus(200)
	}
}

func TestHangingUpDoesNotPileWorkOnTheBackend(t *testing.T) {
	t.Parallel()
	s, b := startWithSocketBackend(t, "max_in_flight: 1, queue_timeout: 1m, buffer: false")
	quitter := askAs(t, s, 1)
	worker := b.accept().expectHead(askedBy(1))
	_ = quitter.Close()
	for _, message := range []string{askedBy(2), "POST / HTTP/1.1 | Content-Length: 2 | Host: a || hi"} {
		waiter := dialSocket(t, s.Addr).sayMessage(message)
		awaitQueue(t, s, 1, 1)
		_ = waiter.Close()
		awaitQueue(t, s, 1, 0)
	}
	worker.sayHead(emptyOK + " | Connection: close").expectEnd("")

	const upload = "POST / HTTP/1.1 | Content-Length: 9 | Host: a || part"
	quitter = dialSocket(t, s.Addr).sayMessage(upload)
	worker = b.accept().expectMessage(upload, "")
	_ = quitter.Close()
	worker.expectEnd("")
	const whole = "POST / HTTP/1.1 | Content-Length: 2 | Host: a || hi"
	patient := dialSocket(t, s.Addr).sayMessage(whole)
	awaitQueue(t, s, 1, 1)
	_ = worker.Close()
	b.accept().expectMessage(whole, "").sayHead(emptyOK)
	patient.expectStatus(200)
}

func TestStreamsFreeTheirSlotOnceEstablished(t *testing.T) {
	t.Parallel()
	s, b := startWithSocketBackend(t, "max_in_flight: 1")
	tunnel, tunnelEnd := openTunnel(s, b)
	events, source := askAs(t, s, 1), b.accept()
	source.expectHead(askedBy(1)).sayHead("HTTP/1.1 200 OK | Content-Type: text/event-stream")
	if head := events.head(); !strings.Contains(head, "200 OK") {
		t.Error(head)
	}
	plain := askAs(t, s, 2)
	b.accept().expectHead(askedBy(2)).sayHead(emptyOK)
	plain.expectStatus(200)
	tunnel.say("still here")
	tunnelEnd.expect("still here")
}

func TestRenamedBackendKeepsItsCapAndConnections(t *testing.T) {
	t.Parallel()
	b := newSocketBackend(t)
	s := harness.Start(t, `
admin: {listen: "127.0.0.1:0"}
routes: [{path: /, backend: "`+b.URL+`"}]
`)
	clients := []*socket{askAs(t, s, 1)}
	worker := b.accept().expectHead(askedBy(1))
	named := poolYAML("max_in_flight: 1, queue_timeout: 1m", b.URL)
	for i, config := range []string{named, strings.ReplaceAll(named, "app", "site")} {
		s.Reload(config)
		clients = append(clients, askAs(t, s, 1))
		awaitQueue(t, s, 1, i+1)
	}
	worker.sayHead(emptyOK).expectHead(askedBy(1)).sayHead(emptyOK).expectHead(askedBy(1))
	_ = worker.sayMessage("HTTP/1.1 200 OK | Content-Length: 9 || part").Close()
	clients[0].expectStatus(200)
	if line := s.WaitLog("broke off"); !strings.Contains(line, `"backend":"site"`) {
		t.Errorf("logged %s", line)
	}
}
