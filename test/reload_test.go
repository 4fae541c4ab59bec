package test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"sluice/test/harness"
)

// saveConfig returns the log line of the reload, good or bad.
func saveConfig(t *testing.T, s *harness.Sluice, config string) string {
	t.Helper()
	return s.AwaitReload(func() { harness.WriteFile(t, filepath.Join(s.Dir, "config.yaml"), config) })
}

func TestReloadsUnderLoadFailNoRequestAndRefillNoBucket(t *testing.T) {
	t.Parallel()
	harness.EachTopology(t, func(t *testing.T, store string) {
		app := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
		t.Cleanup(app.Close)
		// Each round changes a rate, a backend's size and the routes.
		config := func(round int) string {
			return store + fmt.Sprintf(`
log: {access: "off"}
limits:
  - {name: bucket, rate: %d/week, burst: 3}
  - {name: window, algorithm: sliding_window, rate: 3/day}
  - {name: quota, algorithm: quota, rate: 3/year}
  - {name: roomy, rate: 1000000/s}
  - {name: slots, algorithm: concurrency, max: 1000}
backends: [{name: app, urls: [%q], max_in_flight: %[1]d}]
routes:
  - {path: /open, backend: app, limits: [roomy, slots]}
  - {path: /bucket, backend: app, limits: [bucket]}
  - {path: /window, backend: app, limits: [window]}
  - {path: /quota, backend: app, limits: [quota]}
  - {path: /round%[1]d, backend: demo}
`, round, app.URL)
		}
		s := harness.Start(t, config(1))
		want := map[string]int{"/open": 200, "/bucket": 429, "/window": 429, "/quota": 429}
		for _, path := range []string{"/bucket", "/window", "/quota"} {
			expectSeries(t, s, path, 200, 200, 200, 429)
		}

		running, stop := context.WithCancel(t.Context())
		var load sync.WaitGroup
		defer load.Wait()
		defer stop()
		var sent atomic.Int64
		for _, path := range []string{"/open", "/open", "/open", "/bucket", "/window", "/quota"} {
			load.Go(func() {
				for running.Err() == nil && !t.Failed() {
					if got := s.Get(path); got.Status != want[path] {
						t.Errorf("GET %s: %d %s, want %d", path, got.Status, got.Body, want[path])
					}
					sent.Add(1)
					time.Sleep(10 * time.Millisecond)
				}
			})
		}
		for round := 2; round <= 4; round++ {
			s.Reload(config(round))
			expectSeries(t, s, fmt.Sprint("/round", round), 200)
			expectSeries(t, s, fmt.Sprint("/round", round-1), 404)
			enough := sent.Load() + 20
			harness.Eventually(t, "more load", func() bool { return sent.Load() > enough || t.Failed() })
		}
	})
}

func TestReloadKeepsWhatWasSpentWhenALimitGrows(t *testing.T) {
	t.Parallel()
	harness.EachStore(t, func(t *testing.T, store string) {
		config := store + "limits: [{name: a, rate: 1/day, burst: %d}]\nroutes: [{backend: demo, limits: [a]}]"
		s := harness.Start(t, fmt.Sprintf(config, 2))
		expectSeries(t, s, "/", 200, 200, 429, 429)
		s.Reload(fmt.Sprintf(config, 3))
		expectSeries(t, s, "/", 200, 429)
	})
}

func TestBadConfigChangesNothing(t *testing.T) {
	t.Parallel()
	const good = `listen: 127.0.0.1:0
admin: {listen: 127.0.0.1:0}
limits: [{name: once, rate: 1/day}]
routes: [{path: /open, backend: demo}, {path: /once, backend: demo, limits: [once]}]
`
	s := harness.Start(t, good)
	expectSeries(t, s, "/once", 200, 429)
	file := filepath.Join(s.Dir, "config.yaml")
	save := func(config string) func() { return func() { harness.WriteFile(t, file, config) } }
	for _, bad := range []struct {
		change func()
		says   string
	}{
		{save("routes: [{backend: demo"), "not valid YAML"},
		{save(""), "empty"},
		{save(strings.Replace(good, "1/day", "60", 1)), "config.yaml:3"},
		{func() { _ = os.Remove(file) }, "config.yaml"},
	} {
		if line := s.AwaitReload(bad.change); !strings.Contains(line, harness.ReloadFailed) || !strings.Contains(line, bad.says) {
			t.Errorf("logged %s, want a failure that says %q", line, bad.says)
		}
		expectSeries(t, s, "/open", 200)
		expectSeries(t, s, "/once", 429)
	}
	if metrics := s.Get(s.AdminURL + "/metrics").Body; !strings.Contains(metrics, `sluice_reloads_total{result="failed"} 4`) {
		t.Errorf("the metrics do not count 4 failed reloads:\n%s", metrics)
	}
	s.Reload(strings.Replace(good, "/open", "/moved", 1))
	expectSeries(t, s, "/moved", 200)
	expectSeries(t, s, "/once", 429)
}

func TestRestartOnlySettingsAreReportedAndTheRestApplies(t *testing.T) {
	t.Parallel()
	const first = "admin: {listen: 127.0.0.1:0}\nroutes: [{path: /old, backend: demo}]"
	s := harness.Start(t, first)
	s.Reload(`
listen: 127.0.0.1:1
admin: {listen: 127.0.0.1:2}
redis: {url: "redis://:hunter2@127.0.0.1:3"}
state_file: other.db
log: {format: console}
routes: [{path: /new, backend: demo}]`)
	const want = `"settings":["listen","redis","state_file","admin.listen","log.format"]`
	if line := s.WaitLog("wait for a restart"); !strings.Contains(line, want) {
		t.Errorf("logged %s, want %s", line, want)
	}
	expectSeries(t, s, "/new", 200)
	expectSeries(t, s, s.AdminURL+"/readyz", 200)

	s.Reload(first)
	if logs := s.Logs(); strings.Count(logs, "wait for a restart") != 1 || strings.Contains(logs, "hunter2") {
		t.Error("the log still asks for a restart, or shows the password")
	}
}

func TestSIGHUPReloadsAnUnchangedFile(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, demoOnly)
	if line := s.AwaitReload(func() { s.Signal(syscall.SIGHUP) }); !strings.Contains(line, harness.Reloaded) {
		t.Error(line)
	}
}

func TestLogLevelChangesLive(t *testing.T) {
	t.Parallel()
	config := demoOnly + "log: {access: all, level: %s}"
	s := harness.Start(t, fmt.Sprintf(config, "error"))
	s.Get("/quiet")
	s.Reload(fmt.Sprintf(config, "info"))
	s.Get("/heard")
	s.WaitLog("/heard")
	s.Reload(fmt.Sprintf(config, "warn"))
	s.Get("/quiet")
	s.Signal(syscall.SIGTERM)
	if s.Wait(); strings.Contains(s.Logs(), "/quiet") {
		t.Error("a request was logged above level info")
	}
}

func TestAdminTokenChangesLive(t *testing.T) {
	t.Parallel()
	config := demoOnly + "admin: {listen: 127.0.0.1:0, token: %s}"
	s := harness.Start(t, fmt.Sprintf(config, "the-first-admin-token"))
	s.Reload(fmt.Sprintf(config, "the-second-admin-token"))
	for token, want := range map[string]int{"the-first-admin-token": 401, "the-second-admin-token": 200} {
		if got := s.Get(s.AdminURL+"/api/clients/192.0.2.1", "Authorization: Bearer "+token).Status; got != want {
			t.Errorf("%s: status %d, want %d", token, got, want)
		}
	}
}

func TestABrokenConfigHoldsBackNoRevocation(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "api_keys: {}\nroutes: [{backend: demo, api_key: required}]",
		harness.File("keys.yaml", "keys: [{id: acme, key: leaked}]"))
	if line := saveConfig(t, s, "routes: ["); !strings.Contains(line, harness.ReloadFailed) {
		t.Fatal(line)
	}
	before := s.Get("/", "X-API-Key: leaked").Status
	line := s.AwaitReload(func() { harness.WriteFile(t, filepath.Join(s.Dir, "keys.yaml"), "keys: []") })
	if after := s.Get("/", "X-API-Key: leaked").Status; before != 200 || after != 401 || !strings.Contains(line, `keys.yaml"]`) {
		t.Errorf("got %d, then %d, and logged %s", before, after, line)
	}
	harness.Eventually(t, "the config's fault, again", func() bool { return strings.Count(s.Logs(), harness.ReloadFailed) == 2 })
}

func TestKeysThatKeepChangingHoldBackNoRevocation(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "api_keys: {}\nroutes: [{backend: demo, api_key: required}]",
		harness.File("keys.yaml", "keys: [{id: acme, key: leaked}]"))
	version := 0
	harness.Eventually(t, "the revocation", func() bool {
		version++
		harness.WriteFile(t, filepath.Join(s.Dir, "keys.yaml"), fmt.Sprintf("keys: [{id: other, key: k%d}]", version))
		return s.Get("/", "X-API-Key: leaked").Status == 401
	})
}

func TestAPipeInAFilesPlaceHoldsUpNothing(t *testing.T) {
	t.Parallel()
	const config = "api_keys: {}\nroutes: [{path: %s, backend: demo}]"
	s := harness.Start(t, fmt.Sprintf(config, "/old"), harness.File("keys.yaml", "keys: []"))
	keys := filepath.Join(s.Dir, "keys.yaml")
	if err := errors.Join(syscall.Mkfifo(keys+".new", 0o600), os.Rename(keys+".new", keys)); err != nil {
		t.Fatal(err)
	}
	s.WaitLog("not a regular file")
	s.Reload(fmt.Sprintf(config, "/new"))
	expectSeries(t, s, "/new", 200)
	if s.Signal(syscall.SIGTERM); s.Wait() != 0 {
		t.Error("it did not exit with 0")
	}
}
