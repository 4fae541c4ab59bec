package test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"sluice/test/harness"
)

const replayConfig = `
limits: [{name: per-ip, rate: 1/min, burst: 3}]
routes: [{host: example.com, backend: demo, limits: [per-ip]}]
`

type replayTotals struct{ Requests, Allowed, Refused, Other, Skipped int }

type replayReport struct {
	replayTotals
	Limits []struct {
		Name, Plan        string
		Requests, Refused int
		HardestHit        []struct{ Client string } `json:"hardest_hit"`
	}
}

// replayLines returns n lines in Combined format, all so many minutes past ten.
func replayLines(n int, client string, minute int) string {
	return strings.Repeat(fmt.Sprintf(`%s - - [02/Jan/2026:10:%02d:00 +0100] "GET /a HTTP/1.1" 200 5 "-" "curl/8"`+"\n", client, minute), n)
}

func replayJSON(t *testing.T, opts ...harness.Option) (report replayReport) {
	t.Helper()
	result := harness.RunWith(t, opts...)
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil || result.Code != 0 || result.Stderr != "" {
		t.Fatalf("%v: %+v", err, result)
	}
	return report
}

func TestReplayMergesFilesGzipAndStdin(t *testing.T) {
	t.Parallel()
	var oldest bytes.Buffer
	w := gzip.NewWriter(&oldest)
	_, _ = io.WriteString(w, replayLines(4, "192.0.2.1", 0))
	w.Close()
	report := replayJSON(t,
		harness.File("config.yaml", replayConfig),
		harness.File("access.log", replayLines(4, "192.0.2.1", 30)+"junk\n"+replayLines(1, "other.example:80 192.0.2.1", 30)),
		harness.File("access.log.2.gz", oldest.String()),
		harness.Stdin(replayLines(2, "192.0.2.1", 1)),
		harness.Args("replay", "access.log", "-", "access.log.2.gz", "--host", "example.com", "--json"))
	if want := (replayTotals{Requests: 11, Allowed: 7, Refused: 3, Other: 1, Skipped: 1}); report.replayTotals != want {
		t.Errorf("got %+v, want %+v", report.replayTotals, want)
	}
}

func TestReplayPrintsAReportFromStdin(t *testing.T) {
	t.Parallel()
	result := harness.RunWith(t, harness.File("config.yaml", replayConfig), harness.Args("replay"),
		harness.Stdin(replayLines(5, "example.com 192.0.2.1", 0)+replayLines(1, "192.0.2.2", 0)))
	for _, want := range []string{"Replayed 6 requests from 2 clients", "2 of 5 requests (40.0%)", "5 leaves all clients untouched", "Give one with --host"} {
		if result.Code != 0 || !strings.Contains(strings.Join(strings.Fields(result.Stdout), " "), want) {
			t.Errorf("want %q in %+v", want, result)
		}
	}
}

func TestReplayReadsALayoutFromNginxConf(t *testing.T) {
	t.Parallel()
	const format = `log_format lb '$remote_addr $host [$time_local] '
		'"$request" $status "$http_x_forwarded_for"';`
	line := func(client string) string {
		return `web-1  | 10.0.0.1 example.com [02/Jan/2026:10:00:00 +0100] "GET /a HTTP/1.1" 200 "` + client + "\"\n"
	}
	report := replayJSON(t, harness.File("config.yaml", "clients: {trusted_proxies: [10.0.0.1]}"+replayConfig),
		harness.Stdin(strings.Repeat(line("192.0.2.1"), 4)+line("192.0.2.2")), harness.Args("replay", "--json", "--format", format))
	if got, want := fmt.Sprint(report.Limits), "[{per-ip  5 1 [{192.0.2.1}]}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestReplayExplainsBadInput(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"a.log error.log":   "error.log has no readable line\n  error.log:1: not in a known format: oops\nreplay reads these formats",
		"a.log gone.log":    "gone.log: no such file",
		"a.log ./a.log":     "a.log and ./a.log are the same file",
		"--format %h a.log": "cannot use --format: it has no nginx variable",
		".":                 ". is a directory",
	} {
		result := harness.RunWith(t, harness.File("config.yaml", replayConfig), harness.Args(strings.Fields("replay "+args)...),
			harness.File("a.log", replayLines(1, "192.0.2.1", 0)), harness.File("error.log", "oops\n"))
		if result.Code != 1 || result.Stdout != "" || !strings.Contains(result.Stderr, want) {
			t.Errorf("replay %s: want %q in %+v", args, want, result)
		}
	}
}

func TestReplayTouchesNoStoreOrBackend(t *testing.T) {
	t.Parallel()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	for _, store := range []string{"state_file: sluice.db", fmt.Sprintf("redis: {url: 'redis://%s'}", listener.Addr())} {
		dir := t.TempDir()
		report := replayJSON(t, harness.Dir(dir), harness.Args("replay", "--json"), harness.Stdin(replayLines(3, "192.0.2.1", 0)),
			harness.File("config.yaml", fmt.Sprintf(`%s
limits: [{name: daily, algorithm: quota, rate: 2/day}]
routes: [{backend: "http://%s", limits: [daily]}]
`, store, listener.Addr())))
		if files, _ := os.ReadDir(dir); report.Refused != 1 || len(files) != 1 {
			t.Errorf("with %s: refused %d and left %v", store, report.Refused, files)
		}
	}
	if err := listener.SetDeadline(time.Now().Add(50 * time.Millisecond)); err != nil {
		t.Fatal(err)
	}
	if _, err := listener.Accept(); err == nil {
		t.Error("replay opened a connection")
	}
}

func TestReplayOfSluicesOwnLogRepeatsItsDecisions(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, `
log: {format: json, access: all}
api_keys: {file: keys.yaml}
limits:
  - {name: key-rate, per: api_key, rate: 1/hour, burst: 2}
  - {name: per-user, per: "query:user", rate: 1/hour, burst: 1}
plans:
  - {name: free, limits: [key-rate]}
  - {name: pro, limits: [{name: key-rate, burst: 4}]}
routes:
  - {path: /api, backend: demo, api_key: required}
  - {path: /search, backend: demo, limits: [per-user]}
`, harness.File("keys.yaml", "keys: [{id: acme, plan: free, key: acme-secret-key}, {id: globex, plan: pro, key: globex-secret-key}]\n"))
	statuses := map[int]int{}
	for range 5 {
		statuses[s.Get("/api", "X-API-Key: acme-secret-key").Status]++
		statuses[s.Get("/api", "X-API-Key: globex-secret-key").Status]++
	}
	for _, path := range []string{"/search?user=ann", "/search?user=bob", "/search?user=ann", "/api", "/nowhere"} {
		statuses[s.Get(path).Status]++
	}
	if want := map[int]int{200: 8, 429: 5, 401: 1, 404: 1}; !reflect.DeepEqual(statuses, want) {
		t.Fatalf("served %v, want %v", statuses, want)
	}
	s.Signal(os.Interrupt)
	s.Wait()

	harness.WriteFile(t, filepath.Join(s.Dir, "sluice.log"), s.Logs())
	report := replayJSON(t, harness.Dir(s.Dir), harness.Args("replay", "--json", "sluice.log"))
	if want := (replayTotals{Requests: 15, Allowed: 8, Refused: 5, Other: 2}); report.replayTotals != want {
		t.Errorf("got %+v, want %+v", report.replayTotals, want)
	}
	got := fmt.Sprint(report.Limits[0], report.Limits[2], report.Limits[1].Refused)
	if want := "{key-rate  5 3 [{acme}]} {key-rate pro 5 1 [{globex}]} 1"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
