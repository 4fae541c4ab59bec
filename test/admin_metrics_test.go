//go:build unix

package test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"sluice/test/harness"
)

// adminAwaitMetrics returns a scrape that has all these lines. It waits, since a
// request is counted just after its answer is sent.
func adminAwaitMetrics(t *testing.T, s *harness.Sluice, lines ...string) (scrape string) {
	t.Helper()
	var missing []string
	defer func() {
		if len(missing) > 0 {
			t.Logf("missing %q from:\n%s", missing, scrape[max(0, strings.Index(scrape, "sluice_")):])
		}
	}()
	harness.Eventually(t, "the metrics", func() bool {
		scrape = s.Get(s.AdminURL + "/metrics").Body
		missing = slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return strings.Contains(scrape, "\n"+line+"\n") })
		return len(missing) == 0
	})
	return scrape
}

func TestAdminMetricsCountRequestsAndFollowReloads(t *testing.T) {
	t.Parallel()
	s := startAdminSite(t, adminOpen)
	adminAwaitMetrics(t, s, `sluice_requests_total{outcome="refused",route="site"} 0`, `sluice_limit_refusals_total{limit="per-ip",mode="enforced"} 0`)
	adminSend(t, s, "/some/page", "X-Forwarded-For: 203.0.113.7", 200, 200, 429)
	adminSend(t, s, "/api", "X-API-Key: made-up", 401)
	adminSend(t, s, "/login", "X-Forwarded-For: 203.0.113.7", 200)
	adminSend(t, s, "/a/%2e%2e/b", "X-Forwarded-For: 203.0.113.7", 400)
	site := []string{
		`sluice_requests_total{outcome="forwarded",route="site"} 2`,
		`sluice_requests_total{outcome="refused",route="site"} 1`,
		`sluice_responses_total{class="2xx",route="site"} 2`,
		`sluice_responses_total{class="4xx",route="site"} 1`,
		`sluice_request_duration_seconds_count{route="site"} 2`,
		`sluice_limit_requests_total{limit="per-ip"} 3`,
		`sluice_limit_refusals_total{limit="per-ip",mode="enforced"} 1`,
		`sluice_limit_refusals_total{limit="trial",mode="enforced"} 0`,
		`sluice_limit_refusals_total{limit="trial",mode="shadow"} 2`,
	}
	scrape := adminAwaitMetrics(t, s, append(site,
		`sluice_requests_total{outcome="unauthorized",route="api"} 1`,
		`sluice_requests_total{outcome="bad_request",route=""} 1`,
		`sluice_requests_total{outcome="forwarded",route="login"} 1`,
		`sluice_store_up{store="embedded"} 1`,
		"sluice_store_calls_total 4", "sluice_store_decisions_total 4", "sluice_store_evictions_total 0",
		"# TYPE go_goroutines gauge", "# TYPE process_cpu_seconds_total counter")...)
	if found := regexp.MustCompile(`203\.0\.113|some/page|made-up`).FindString(scrape); found != "" {
		t.Errorf("a client's %q is in the metrics", found)
	}

	s.AwaitReload(func() { harness.WriteFile(t, filepath.Join(s.Dir, "config.yaml"), "routes: [") })
	adminAwaitMetrics(t, s, "sluice_reload_ok 0", `sluice_reloads_total{result="failed"} 1`, "sluice_restart_needed 0")

	s.Reload(strings.ReplaceAll(adminSite, "login", "signin") + adminOpen + "state_file: other.db\n")
	scrape = adminAwaitMetrics(t, s, append(site, "sluice_reload_ok 1", `sluice_reloads_total{result="applied"} 1`, "sluice_restart_needed 1",
		`sluice_limit_requests_total{limit="signin"} 0`)...)
	if strings.Contains(scrape, "login") {
		t.Errorf("a removed route or limit still has a series:\n%s", scrape)
	}
}

func TestAdminMetricsShowBackendsAndAreAllInTheManual(t *testing.T) {
	t.Parallel()
	finish := make(chan struct{})
	slow := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-finish }))
	t.Cleanup(slow.Close)
	gone := "http://" + refusingAddr(t)
	config := adminOpen + fmt.Sprintf(`
limits: [{name: per-ip, rate: 100/s}]
backends: [{name: slow, urls: [%q], max_in_flight: 1, queue_timeout: 1h}, {name: gone, urls: [%q]}]
routes: [{name: slow, backend: slow, limits: [per-ip]}, {name: gone, path: /gone, backend: gone}]
`, slow.URL, gone)
	s := harness.Start(t, config)
	s.Reload(config + "rate_limit_headers: false\n")

	var clients sync.WaitGroup
	func() {
		defer clients.Wait()
		defer close(finish)
		for range 3 {
			clients.Go(func() { s.Get("/") })
		}
		adminAwaitMetrics(t, s, `sluice_backend_in_flight{backend="slow"} 1`, `sluice_backend_max_in_flight{backend="slow"} 1`,
			`sluice_backend_queued{backend="slow"} 2`, `sluice_backend_url_healthy{backend="slow",url="`+slow.URL+`"} 1`)
	}()
	adminSend(t, s, "/gone", "Accept: */*", 502)
	scrape := adminAwaitMetrics(t, s, `sluice_backend_queued{backend="slow"} 0`, `sluice_requests_total{outcome="backend_error",route="gone"} 1`,
		`sluice_backend_url_healthy{backend="gone",url="`+gone+`"} 0`)

	manual, err := os.ReadFile("../docs/admin.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, metric := range regexp.MustCompile(`# TYPE (sluice_\w+)`).FindAllStringSubmatch(scrape, -1) {
		if !strings.Contains(string(manual), "`"+metric[1]+"`") {
			t.Errorf("the manual lacks %s", metric[1])
		}
	}
	for _, name := range regexp.MustCompile(`sluice_\w+`).FindAllString(string(manual), -1) {
		needsMore := regexp.MustCompile(`^sluice_(certificate_|customers|jwt_|webhook_)`).MatchString(name) // settings that this config lacks
		if !needsMore && !strings.Contains(scrape, "\n"+name) {
			t.Errorf("the manual names %s, which does not exist", name)
		}
	}
}
