package replay

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// combined returns a line that ends so many seconds after 15:04:00.
func combined(client string, second int, agent, extra string) string {
	return fmt.Sprintf(`%s - - [02/Mar/2026:15:04:%02d +0000] "GET / HTTP/1.1" 200 5 "https://example.org/" "%s" %s`+"\n", client, second, agent, extra)
}

func hardestHitNames(r *Report) (names []string) {
	for _, c := range r.Limits[0].HardestHit {
		names = append(names, c.Client)
	}
	return names
}

func TestPrefixIsNotTakenForTheClient(t *testing.T) {
	t.Parallel()
	yaml, lines := oneLimit("rate: 1/min"), []string{combined("192.0.2.1", 0, "a", ""), combined("192.0.2.2", 0, "a", "")}
	want := replayTexts(t, yaml, lines[0]+lines[1]+lines[0])
	equal(t, "refused", hardestHitNames(want), []string{"192.0.2.1"})
	for _, prefix := range []string{"web-1  | ", "Mar  2 15:04:05 host nginx: "} {
		equal(t, prefix, replayTexts(t, yaml, prefix+lines[0]+prefix+lines[1]+prefix+lines[0]), want)
	}
	unknown := replayTexts(t, yaml, lines[0]+"web-1 - "+lines[1])
	equal(t, "requests and skipped behind an unknown prefix", []int64{unknown.Requests, unknown.Skipped}, []int64{1, 1})
}

func TestListOfAddressesIsReadAsIPHeader(t *testing.T) {
	t.Parallel()
	text := combined("example.com 198.51.100.9, 192.0.2.1, 10.0.0.1", 0, "a", "") + combined("192.0.2.1, 10.0.0.1", 0, "a", "")
	for _, header := range []string{"X-Forwarded-For", "Forwarded", "cf-connecting-ip"} {
		report := replayTexts(t, "clients: {trusted_proxies: [10.0.0.0/8], ip_header: "+header+"}\n"+oneLimit("rate: 1/min"), text)
		equal(t, header, hardestHitNames(report), []string{"192.0.2.1"})
		equal(t, header, report.Heaviest.Networks, []Load{{Name: "192.0.2.0/24", Requests: 2}})
	}
	untrusted := replayTexts(t, oneLimit("rate: 1/min"), text)
	equal(t, "with no trusted proxy", hardestHitNames(untrusted), []string{"10.0.0.1"})
	wantNote(t, untrusted, "list of addresses for 2 requests")
}

func TestOtherProgramsJSONIsCountedAsSkipped(t *testing.T) {
	t.Parallel()
	const message = `{"level":"info","ts":"2026-03-02T15:04:05.000Z","msg":"served","ip":"192.0.2.1"}` + "\n"
	const own = `{"msg":"request","start":1772463845.25,"method":"GET","target":"/","addr":"192.0.2.7","status":200}` + "\n"
	good := combined("192.0.2.1", 0, "a", "")
	for _, c := range []struct {
		texts   []string
		skipped int64
	}{
		{[]string{good, message + message}, 2},
		{[]string{good, `{"msg":"served","status":200}` + "\n" + `{"a":1}`}, 2},
		{[]string{good + message}, 1},
		{[]string{message + own + `{"msg":"served"}`}, 1},
	} {
		report := replayTexts(t, oneLimit("rate: 1/s"), c.texts...)
		equal(t, fmt.Sprint(c.texts), []int64{report.Requests, report.Skipped, int64(len(report.Unreadable))}, []int64{1, c.skipped, c.skipped})
	}
}

func TestOddButValidLinesAreAllowed(t *testing.T) {
	t.Parallel()
	report := replayTexts(t, oneLimit("rate: 1/min"), `a_b - - [02/Mar/2026:15:04:05 +0000] "GET / HTTP/1.1" 200 5
192.0.2.1 - - [02/Mar/2026:15:04:05 +0000] "GET / HTTP/1.1" - -
192.0.2.1 - - [02/Mar/2026:15:04:05 +0000] "OPTIONS * HTTP/1.0" 200 -
192.0.2.2 - - [2026-03-02T16:04:05+0100] "GET / HTTP/1.1" 200 5`)
	equal(t, "totals", report.Totals, Totals{Requests: 4, Allowed: 4})
	equal(t, "time", report.To, report.From)
}

func TestLoggedHeadersReachTheLimits(t *testing.T) {
	t.Parallel()
	text := combined("192.0.2.1", 0, "a", "") + combined("192.0.2.2", 0, "a", "") + combined("192.0.2.3", 0, "b", "")
	for header, refused := range map[string]int64{"user-agent": 1, "Referer": 2, "X-Tenant": 0} {
		report := replayTexts(t, oneLimit(`rate: 1/min, per: "header:`+header+`"`), text)
		equal(t, header, report.Refused, refused)
		equal(t, "note on "+header, strings.Contains(strings.Join(report.Notes, ""), "does not hold"), refused == 0)
	}
}

func TestRequestsHeldByAStalledBackendKeepTheirArrivals(t *testing.T) {
	t.Parallel()
	var timed, untimed string
	for i := range 10 {
		timed += combined("192.0.2.1", 10, "a", fmt.Sprintf("%d.400", 9-i))
		untimed += combined("192.0.2.1", 10, "a", "")
	}
	report := replayTexts(t, oneLimit("rate: 1/s"), timed)
	equal(t, "refused and burst", []int64{report.Refused, report.Limits[0].SmallestBurst.All}, []int64{0, 1})
	equal(t, "note", strings.Contains(strings.Join(report.Notes, ""), "$request_time"), false)
	wantNote(t, replayTexts(t, oneLimit("rate: 1/s"), untimed), "far too high")
}

func TestHeaviestAreNamedThoughNoLimitTouchesThem(t *testing.T) {
	t.Parallel()
	var text strings.Builder
	for i := range 60 {
		text.WriteString(combined(fmt.Sprintf("198.18.%d.1", i), i, `Swarm/1.0 \x1b[2J`, "0.010"))
	}
	for i := range 20 {
		text.WriteString(combined(fmt.Sprintf("2001:db8:7:%x::1", i), i, "-", "0.000"))
	}
	for i := range 19 {
		text.WriteString(combined(fmt.Sprintf("10.%d.0.1", i/2), i, "Browser", "0.000"))
	}
	text.WriteString(combined("203.0.113.7", 59, "Exporter", "59.400"))
	report := replayTexts(t, "routes: [{backend: demo}]", text.String())
	networks := report.Heaviest.Networks
	equal(t, "networks", slices.Concat(networks[:2], networks[listedByRequests:]), []Load{
		{Name: "198.18.0.0/16", Requests: 60, BackendMS: 600},
		{Name: "2001:db8:7::/48", Requests: 20},
		{Name: "203.0.113.0/24", Requests: 1, BackendMS: time.Minute.Milliseconds() - 600},
	})
	var b strings.Builder
	if err := report.WriteText(&b); err != nil {
		t.Fatal(err)
	}
	const want = `
Heaviest agents
            requests        backend time
           60  60.0%        600ms   1.0%  Swarm/1.0 \x1b[2J
           20  20.0%           0s     0%  (none in the log)
           19  19.0%           0s     0%  Browser
            1   1.0%        59.4s  99.0%  Exporter
`
	if !strings.Contains(b.String(), want) {
		t.Errorf("got%s\nwant%s", &b, want)
	}
}
