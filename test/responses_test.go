package test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"sluice/test/harness"
	"sluice/test/redistest"
)

const oneAnHour = `
limits: [{name: per-ip, rate: 10/s, burst: 20}, {name: hourly, rate: 1/hour, per: query:user}]
routes: [{name: site, backend: MIRROR, limits: [per-ip, hourly]}]
`

func TestRefusalTellsTheClientWhatToDo(t *testing.T) {
	t.Parallel()
	harness.EachStore(t, func(t *testing.T, store string) {
		s := harness.Start(t, store+startMirror(t).config(oneAnHour))
		expectFields(t, s.Get("/").Header, map[string]string{
			"RateLimit-Policy": `"per-ip";q=10;w=1, "hourly";q=1;w=3600`, "RateLimit": `"per-ip";a=19;w=1, "hourly";a=0;w=3600`,
			"X-RateLimit-Limit": "1", "X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "3600", "Retry-After": "",
		})

		refusal := requireStatuses(t, s, "/", []int{429})
		expectFields(t, refusal.Header, map[string]string{
			"Content-Type": "application/problem+json", "Cache-Control": "no-store", "X-RateLimit-Reset": refusal.Header.Get("Retry-After"),
		})
		var problem map[string]any
		if err := json.Unmarshal([]byte(refusal.Body), &problem); err != nil || !reflect.DeepEqual(problem, map[string]any{
			"type": "https://iana.org/assignments/http-problem-types#quota-exceeded", "title": "Too Many Requests", "status": 429.0,
			"detail": "Try again in 60 minutes.", "violated-policies": []any{"hourly"},
		}) {
			t.Errorf("got %s (%v)", refusal.Body, err)
		}

		page := requireStatuses(t, s, "/", []int{429}, "Accept: text/html,*/*;q=0.8")
		expectFields(t, page.Header, map[string]string{"Content-Type": "text/html; charset=utf-8"})
		if !strings.Contains(page.Body, "<h1>Too Many Requests</h1><p>Try again in 60 minutes.</p>") {
			t.Errorf("got %s", page.Body)
		}

		for _, neverSent := range []string{"Content-Length: 1000", "Transfer-Encoding: chunked", "Content-Length: 1000\nExpect: 100-continue"} {
			requireStatus(t, neverSent, sendVerbatim(t, s, "POST / HTTP/1.1\nHost: h\n"+neverSent), 429)
		}
	})
}

// accessLines stops the server, and returns its access log and the count of lines left out.
func accessLines(t *testing.T, s *harness.Sluice) (lines []map[string]any, leftOut int) {
	t.Helper()
	s.Signal(syscall.SIGTERM)
	s.Wait()
	for text := range strings.Lines(s.Logs()) {
		var line map[string]any
		if err := json.Unmarshal([]byte(text), &line); err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		switch line["msg"] {
		case "request":
			lines = append(lines, line)
		case "more refusals were not logged":
			leftOut += int(line["count"].(float64))
		}
	}
	return lines, leftOut
}

func TestAccessLogModes(t *testing.T) {
	t.Parallel()
	const refusals = 100
	for mode, want := range map[string]int{"refused": refusals, "all": refusals + 1, "off": 0} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			s := harness.Start(t, "rate_limit_headers: false\nlog: {format: json, access: "+mode+"}"+startMirror(t).config(oneAnHour))
			start := time.Now()
			last := requireStatuses(t, s, "/a?user=ann&b=1", append([]int{200}, slices.Repeat([]int{429}, refusals)...), "Host: app.test")
			took := time.Since(start)
			if last.Header.Get("RateLimit") != "" || last.Header.Get("X-RateLimit-Limit") != "" || last.Header.Get("Retry-After") == "" {
				t.Errorf("without limit headers, want only Retry-After: %v", last.Header)
			}

			lines, leftOut := accessLines(t, s)
			if len(lines)+leftOut != want || mode == "all" && leftOut > 0 || mode == "refused" && len(lines) > 20*(int(took.Seconds())+2) {
				t.Fatalf("got %d lines and %d left out in %s, want %d in all", len(lines), leftOut, took, want)
			}
			if want == 0 {
				return
			}
			line := lines[len(lines)-1]
			if arrived := line["start"].(float64); arrived < float64(start.Unix()) || arrived > float64(time.Now().Unix()+1) || line["duration_ms"] == nil {
				t.Errorf("bad times in %v", line)
			}
			for _, varying := range []string{"ts", "start", "duration_ms"} {
				delete(line, varying)
			}
			if got, want := fmt.Sprint(line), "map[addr:127.0.0.1 bytes:182 client:127.0.0.1 host:app.test level:info limits:[hourly] method:GET msg:request "+
				"outcome:refused route:site status:429 target:/a?user=sha256:49915e0d7d4b402e&b=1 user_agent:Go-http-client/1.1]"; got != want {
				t.Errorf("got  %s\nwant %s", got, want)
			}
		})
	}
}

func TestDeadStoreWithDenyIs503OnlyForLimitedRoutes(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, startMirror(t).config(fmt.Sprintf(`
limits: [{name: per-ip, rate: 10/s}]
redis: {url: "redis://127.0.0.1:%d", on_failure: deny}
routes: [{backend: MIRROR, limits: [per-ip]}, {path: /free, backend: MIRROR}]
`, redistest.Port(t))))
	expectFields(t, requireStatuses(t, s, "/", []int{503}).Header, map[string]string{"Retry-After": "1", "RateLimit": ""})
	requireStatuses(t, s, "/free", []int{200})
}
