//go:build unix

package test

import (
	"strings"
	"testing"

	"sluice/test/harness"
)

func TestHeldPostWhoseClientLeavesIsDroppedAndRefunded(t *testing.T) {
	t.Parallel()
	b := newSocketBackend(t)
	s := harness.Start(t, `
backends: [{name: app, urls: ["`+b.URL+`"]}]
limits:
  - {name: pace, rate: 1/hour, burst: 1, max_wait: 12h}
  - {name: yearly, algorithm: quota, rate: 10/year}
routes:
  - {path: /, backend: app, limits: [pace, yearly]}
  - {path: /unpaced, backend: app, limits: [yearly]}
`)
	client := dialSocket(t, s.Addr).get("/")
	worker := b.accept().expectHead("GET / HTTP/1.1 | Host: app.example").sayHead(emptyOK)
	client.expectStatus(200)

	// Closing only the sending side looks the same to Sluice, and lets the test see the outcome.
	long := strings.Repeat("x", 1<<20)
	for _, rest := range []string{
		"Content-Length: 2 || hi",
		"Content-Length: 1048576 || " + long,
		"Content-Length: 99999999999 || " + long,
		"Transfer-Encoding: chunked || 100000\r\n" + long + "\r\n0\r\n\r\n",
		"Content-Length: 2 | Expect: 100-continue",
	} {
		quitter := dialSocket(t, s.Addr).sayMessage("POST / HTTP/1.1 | Host: a | " + rest)
		if strings.HasSuffix(rest, "continue") {
			quitter.expectHead("HTTP/1.1 100 Continue")
		}
		if err := quitter.Conn.(interface{ CloseWrite() error }).CloseWrite(); err != nil {
			t.Fatal(err)
		}
		quitter.expectStatus(499)
	}

	client.get("/unpaced")
	worker.expectHead("GET /unpaced HTTP/1.1 | Host: app.example").sayHead(emptyOK)
	if got := client.expectStatus(200).Get("X-RateLimit-Remaining"); got != "8" {
		t.Errorf("%s of 10 are left after two forwarded requests", got)
	}
}
