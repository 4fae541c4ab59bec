//go:build unix

package test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"sluice/internal/admin"
	"sluice/test/harness"
	"sluice/test/redistest"
)

const blockableSite = demoOnly + adminOpen + "clients: {trusted_proxies: [127.0.0.1], block: [203.0.113.0/24]}\n"

func adminCommand(t *testing.T, s *harness.Sluice, args ...string) harness.Result {
	t.Helper()
	return harness.RunWith(t, harness.Env("USER=ann"), harness.Args(append(args, "--admin", s.AdminURL)...))
}

func awaitStatusOf(t *testing.T, addr string, want int, fleet ...*harness.Sluice) {
	t.Helper()
	for _, s := range fleet {
		harness.Eventually(t, fmt.Sprint(addr, " to get ", want), func() bool { return s.Get("/", "X-Forwarded-For: "+addr).Status == want })
	}
}

// startRedisWithManualsACL returns a Redis, and the setting for a user that has only the manual's least rights.
func startRedisWithManualsACL(t *testing.T) (*redistest.Server, string) {
	manual, err := os.ReadFile(harness.Root() + "/docs/fleet.md")
	if err != nil {
		t.Fatal(err)
	}
	rule := regexp.MustCompile(`ACL SETUSER (sluice .*)`).FindStringSubmatch(string(manual))[1]
	server := redistest.Start(t, append([]string{"--user"}, strings.Fields(rule)...)...)
	return server, harness.RedisYAML("single", "redis://sluice:PASSWORD@"+server.Addr)
}

func TestBlockCommandsAndARestart(t *testing.T) {
	t.Parallel()
	harness.EachStore(t, func(t *testing.T, store string) {
		s := harness.Start(t, blockableSite+store)
		expectCommand(t, adminCommand(t, s, "block", "198.51.100.9/24"), 0, "Blocked 198.51.100.0/24 until it is unblocked.")
		expectCommand(t, adminCommand(t, s, "block", "2001:db8::/32", "--for", "7d"), 0, "Blocked 2001:db8::/32 until 2")
		adminSend(t, s, "/", "X-Forwarded-For: 198.51.100.1", 403)
		s.WaitLog(`"msg":"network blocked","network":"198.51.100.0/24","by":"ann at 127.0.0.1:`)
		s.Signal(syscall.SIGKILL)
		s.Wait()

		s = harness.Start(t, blockableSite+store, harness.Dir(s.Dir))
		adminSend(t, s, "/", "X-Forwarded-For: 2001:db8::1", 403)
		expectCommand(t, adminCommand(t, s, "blocks"), 0, "198.51.100.0/24", "2001:db8::/32", "ann at ")
		if !strings.Contains(s.Get(s.AdminURL+"/metrics").Body, "\nsluice_blocks 2\n") {
			t.Error("the metrics do not count 2 blocks")
		}
		expectCommand(t, adminCommand(t, s, "unblock", "198.51.100.0/24"), 0, "Unblocked 198.51.100.0/24.")
		adminSend(t, s, "/", "X-Forwarded-For: 198.51.100.1", 200)
	})
}

func TestBlocksRefuseMistakesAndExpire(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, blockableSite)
	for _, c := range []struct {
		method, network, body string
		status                int
		says                  string
	}{
		{"PUT", "192.0.2.999", "", 400, "is not an address"},
		{"PUT", "192.0.2.1", `{"for": ""}`, 400, "is not a length"},
		{"PUT", "192.0.2.1", `{"for": "60"}`, 400, "is not a length"},
		{"PUT", "192.0.2.1", `{"fr": "1h"}`, 400, "JSON body"},
		{"PUT", "192.0.2.1?for=1h", "", 400, "no query"},
		{"PUT", "::/0", "", 409, "--force"},
		{"PUT", "127.0.0.0/8", "", 409, "trusted_proxies"},
		{"GET", "127.0.0.0/8", "", 200, `"covers_caller":true,"covers_trusted_proxy":true`},
		{"PUT", "::/0", `{"force": true}`, 200, `"covers_all":true`},
		{"DELETE", "2001:db8::1", "", 404, "lies within ::/0"},
		{"DELETE", "203.0.113.7", "", 404, "clients.block"},
		{"DELETE", "192.0.2.1", "", 404, "has no block"},
		{"PUT", "192.0.2.1", `{"for": "1s"}`, 200, `"until"`},
	} {
		if got := s.Do(c.method, s.AdminURL+"/api/blocks/"+c.network, c.body); got.Status != c.status || !strings.Contains(got.Body, c.says) {
			t.Errorf("%s %s: %d %s, want %d and %q", c.method, c.network, got.Status, got.Body, c.status, c.says)
		}
	}
	awaitStatusOf(t, "192.0.2.1", 200, s)
}

func TestBlocksReachAFleetAndOutlastItsRedis(t *testing.T) {
	t.Parallel()
	server, store := startRedisWithManualsACL(t)
	fleet := make([]*harness.Sluice, 3)
	for i := range fleet {
		fleet[i] = harness.Start(t, blockableSite+store)
	}
	var calls sync.WaitGroup
	for i := range 12 {
		calls.Go(func() { fleet[i%3].Do("PUT", fmt.Sprint(fleet[i%3].AdminURL, "/api/blocks/192.0.2.", i), "") })
	}
	calls.Wait()
	for i := range 12 {
		awaitStatusOf(t, fmt.Sprint("192.0.2.", i), 403, fleet...)
	}

	server.Kill()
	if status := adminCall[admin.NetworkStatus](t, fleet[0], "PUT", "/api/blocks/198.51.100.1"); status.Unsaved == "" {
		t.Error("a block in an outage does not say that it is unsaved")
	}
	adminCall[admin.NetworkStatus](t, fleet[1], "DELETE", "/api/blocks/192.0.2.0")
	adminSend(t, fleet[0], "/", "X-Forwarded-For: 198.51.100.1", 403)
	adminSend(t, fleet[2], "/", "X-Forwarded-For: 192.0.2.1", 403)

	server.Restart()
	fleet = append(fleet, harness.Start(t, blockableSite+store)) //nolint:makezero // a fourth joins the three
	awaitStatusOf(t, "198.51.100.1", 403, fleet...)
	awaitStatusOf(t, "192.0.2.1", 403, fleet...)
	awaitStatusOf(t, "192.0.2.0", 200, fleet...)
}
