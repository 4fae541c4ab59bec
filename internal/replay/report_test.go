package replay

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestTextReport(t *testing.T) {
	t.Parallel()
	const yaml = `
limits:
  - {name: site, rate: 1/s, burst: 4}
  - {name: trial, algorithm: sliding_window, rate: 3/min, shadow: true}
  - {name: unused, rate: 1/s}
  - {name: slots, algorithm: concurrency, max: 1}
routes:
  - {path: /, methods: [GET], backend: demo, limits: [site, trial, slots]}
  - {path: /unused, backend: demo, limits: [unused]}
`
	text := logText(slices.Concat(
		repeat(8, 0, "192.0.2.1"), repeat(1, 2*time.Second, "2001:db8::1"), repeat(5, 5*time.Second, "pc1.example.net"),
	)) + "junk\n" + strings.Replace(logText(repeat(1, 0, "192.0.2.1")), "GET", "PUT", 1)
	var b strings.Builder
	if err := replayTexts(t, yaml, text).WriteText(&b); err != nil {
		t.Fatal(err)
	}
	equal(t, "report", "\n"+b.String(), `
Replayed 15 requests from 3 clients
2026-01-02 23:50:00 to 2026-01-02 23:50:05 UTC

  Allowed   9   60.0%  2 over a shadow limit
  Refused   5   33.3%  from 2 clients
  Other     1    6.7%  1 with no route

site, per ip: 4 at once, then 1 a second
  Refused         5 of 14 requests (35.7%)
                  2 of 3 clients (66.7%)
  Smallest burst  8 leaves all clients untouched

  From 2026-01-02 23:50:00, in steps of 1 second
  requests █·▁··▅  peak 8
  refused  █····▂  peak 4

  Hit hardest         refused    requests  needs burst
  192.0.2.1                 4           8            8
  pc1.example.net           1           5            5

trial [shadow], per ip: at most 3 in any minute
  Would refuse    7 of 14 requests (50.0%)
                  2 of 3 clients (66.7%)

  From 2026-01-02 23:50:00, in steps of 1 second
  requests █·▁··▅  peak 8
  refused  █····▄  peak 5

  Hit hardest         refused    requests
  192.0.2.1                 5           8
  pc1.example.net           2           5

unused, per ip: 1 at once, then 1 a second
  No request met this limit.

Heaviest networks
            requests
            9  60.0%  192.0.2.0/24
            1   6.7%  2001:db8::/48

Heaviest agents
            requests
           15   100%  Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0

Skipped 1 unreadable line
  0.log:15: not in a known format: junk

Notes
  - The log's times are whole seconds, so the requests of one second arrive
    together. That alone can overstate refusals and bursts by up to a second's
    worth of the rate.
  - The log gives no duration for 15 requests. Apache logs when a request
    arrived, but nginx and IIS log when it ended. In their logs, requests that a
    slow backend held up seem to arrive together, so refusals and bursts can be
    far too high. To avoid that, log $request_time or time-taken.
  - slots is left out: a concurrency limit depends on which requests overlap,
    and a log does not show that.
`)
}

func TestDelaysAndBans(t *testing.T) {
	t.Parallel()
	text := logText(slices.Concat(repeat(4, 0, "192.0.2.1"), repeat(2, 30*time.Second, "192.0.2.1"), repeat(1, 2*time.Minute, "192.0.2.1")))
	leaky := replayTexts(t, oneLimit("algorithm: leaky_bucket, rate: 4/s, burst: 3"), text)
	equal(t, "leaky bucket", leaky.Totals, Totals{Requests: 7, Allowed: 6, Refused: 1, Delayed: 3, LongestDelayMS: 500})
	banning := replayTexts(t, oneLimit("rate: 4/s, burst: 3, ban: 1m"), text).Limits[0]
	equal(t, "refused and banned", []int64{banning.Refused, banning.Banned}, []int64{3, 3})
}

func TestTimelineWidensToFit(t *testing.T) {
	t.Parallel()
	text := logText(slices.Concat(repeat(3, 0, "192.0.2.1"), repeat(1, 7*time.Minute, "192.0.2.1"), repeat(2, 40*time.Hour, "192.0.2.1")))
	want := Timeline{Start: epoch.Truncate(time.Hour), StepSeconds: 3600, Requests: make([]int64, 41), Refused: make([]int64, 41)}
	want.Requests[0], want.Requests[40], want.Refused[0], want.Refused[40] = 4, 2, 2, 1
	equal(t, "timeline", replayTexts(t, oneLimit("rate: 1/s"), text).Limits[0].Timeline, want)
}

func TestNotesNameWhatTheLogLacks(t *testing.T) {
	t.Parallel()
	const yaml = `
clients: {trusted_proxies: [192.0.2.0/24]}
limits: [{name: a, rate: 5/s, initial: 1, per: ["header:X-Tenant", "cookie:session"]}]
routes: [{backend: demo, limits: [a]}, {host: example.com, backend: demo, limits: [a]}]
`
	const own = `{"msg":"request","start":1767366245.25,"method":"POST","host":"api.example","target":"/v1","addr":"2001:db8::7","key_id":"acme","status":429,"limits":["a"]}`
	report := replayTexts(t, yaml, logText(repeat(2, 0, "192.0.2.1")), "", own)
	for _, text := range []string{
		"1.log has no requests",
		"2.log holds only refusals",
		"The log names no host for 2 requests",
		"The address of 2 requests is in trusted_proxies",
		"The key id of 1 request is unknown",
		"a is per header:X-Tenant and cookie:session",
		"without its initial setting",
		"no duration for 2 requests",
	} {
		wantNote(t, report, text)
	}
	equal(t, "notes", len(report.Notes), 8)
}

func TestOwnLogOfRefusalsAloneGetsANote(t *testing.T) {
	t.Parallel()
	const start = `{"msg":"request","start":1767366245.25,"method":"GET","target":"/","addr":"192.0.2.7",`
	const refused, shadowed, byBackend = start + `"status":429,"limits":["a"]}` + "\n", start + `"status":200,"shadow":["a"]}` + "\n", start + `"status":429}`
	wantNote(t, replayTexts(t, oneLimit("rate: 1/s"), refused+shadowed), "holds only refusals")
	equal(t, "notes", replayTexts(t, oneLimit("rate: 1/s"), refused+byBackend).Notes, []string{})
}

func TestQueryValueHasOneNameInAllLogs(t *testing.T) {
	t.Parallel()
	const name = "sha256:2c26b46b68ffc68f" // of foo
	own := fmt.Sprintf(`{"msg":"request","start":%d,"method":"GET","target":"/?t=%s","addr":"192.0.2.7","status":200}`, epoch.Unix(), name)
	common := logText([]hit{{0, "192.0.2.1", "/?t=foo", 200}, {0, "192.0.2.1", "/?t=" + name, 200}})
	l := replayTexts(t, oneLimit(`rate: 1/min, per: "query:t"`), own, common).Limits[0]
	equal(t, "hardest hit", l.HardestHit, []Client{{Client: name, Requests: 2, Refused: 1, Burst: 2}})
}

func TestPathWithTwoReadingsCountsOnce(t *testing.T) {
	t.Parallel()
	const yaml = `
limits: [{name: a, rate: 1/min, per: [ip, route]}]
routes: [{path: /, backend: demo, limits: [a]}, {path: /login, backend: demo, limits: [a]}]
`
	l := replayTexts(t, yaml, strings.Repeat(hit{0, "192.0.2.1", "/LOGIN", 200}.String(), 3)).Limits[0]
	equal(t, "hardest hit", l.HardestHit, []Client{{Client: "192.0.2.1", Requests: 3, Refused: 2, Burst: 3}})
}

func TestLimitPerHostGetsANoteOnlyIfTheLogHasNoHost(t *testing.T) {
	t.Parallel()
	yaml, line := oneLimit(`rate: 1/s, per: "header:Host"`), logText(repeat(1, time.Millisecond, "192.0.2.1"))
	wantNote(t, replayTexts(t, yaml, line), "a is per host, and the log names none for 1 request")
	equal(t, "notes", replayTexts(t, yaml, "example.com:80 "+strings.TrimSpace(line)+" 0.000").Notes, []string{})
}
