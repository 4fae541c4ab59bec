package replay

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"sluice/internal/config"
	"sluice/internal/replay/accesslog"
	"sluice/proxy/policy"
)

// epoch is shortly before a midnight.
var epoch = time.Date(2026, 1, 2, 23, 50, 0, 0, time.UTC)

// A hit is a request in a generated log.
type hit struct {
	at     time.Duration // since epoch
	client string
	path   string
	status int
}

func (h hit) String() string {
	at := epoch.Add(h.at).Format("02/Jan/2006:15:04:05.999 -0700")
	return fmt.Sprintf("%s - - [%s] \"GET %s HTTP/1.1\" %d 512 \"https://example.com/\" \"Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0\"\n",
		h.client, at, h.path, h.status)
}

func logText(hits []hit) string {
	var b strings.Builder
	for _, h := range hits {
		b.WriteString(h.String())
	}
	return b.String()
}

func address(n int) string { return fmt.Sprintf("10.%d.%d.%d", n>>16&255, n>>8&255, n&255) }

// repeat returns n requests of one client at one time.
func repeat(n int, at time.Duration, client string) (hits []hit) {
	for range n {
		hits = append(hits, hit{at, client, "/", 200})
	}
	return hits
}

func textLogs(texts ...string) (logs []accesslog.Log) {
	for i, text := range texts {
		logs = append(logs, accesslog.Log{Name: fmt.Sprintf("%d.log", i), Reader: strings.NewReader(text)})
	}
	return logs
}

func loadTable(t testing.TB, yaml string) *policy.Table {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(path, []byte(yaml), 0o600); err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Load(path, config.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	return cfg.Proxy.Table
}

// oneLimit is a config that puts the whole site under a limit named "a".
func oneLimit(settings string) string {
	return "limits: [{name: a, " + settings + "}]\nroutes: [{backend: demo, limits: [a]}]\n"
}

func replayTexts(t testing.TB, yaml string, texts ...string) *Report {
	t.Helper()
	return replaySmall(t, yaml, accesslog.MinHeld, exactClients, texts...)
}

// replaySmall shrinks the bounds on memory, so that a short log reaches them.
func replaySmall(t testing.TB, yaml string, minHeld, maxClients int, texts ...string) *Report {
	t.Helper()
	report, err := run(t.Context(), Options{Table: loadTable(t, yaml), Logs: textLogs(texts...)}, minHeld, maxClients)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func wantNote(t testing.TB, r *Report, text string) {
	t.Helper()
	if notes := strings.Join(r.Notes, "\n"); !strings.Contains(notes, text) {
		t.Errorf("no note says %q:\n%s", text, notes)
	}
}
