//go:build unix

package test

import (
	"strings"
	"syscall"
	"testing"

	"sluice/proxy/challenge"
	"sluice/test/harness"
)

// challengingSite challenges every page but the first.
const challengingSite = adminOpen + `passes: {bits: 4}
limits: [{name: pages, per: global, rate: 1/day, challenge: true}]
routes: [{backend: demo, limits: [pages]}]
`

const wantsPage = "Accept: text/html"

func earnSharedPass(t *testing.T, s *harness.Sluice) (cookie string) {
	t.Helper()
	harness.Eventually(t, "a challenge", func() bool {
		value, solved := challenge.Solve([]byte(s.Get("/", wantsPage).Body))
		cookie = "Cookie: " + challenge.CookieName + "=" + value
		return solved
	})
	return cookie
}

// honoursPass relies on the holder of a valid pass never being challenged.
func honoursPass(s *harness.Sluice, cookie string) bool {
	s.Get("/")
	_, challenged := challenge.Solve([]byte(s.Get("/", wantsPage, cookie).Body))
	return !challenged
}

func TestPassesAndBlocksAreKeptInEveryStore(t *testing.T) {
	t.Parallel()
	harness.EachTopology(t, func(t *testing.T, store string) {
		s := harness.Start(t, challengingSite+store)
		cookie := earnSharedPass(t, s)
		s.Do("PUT", s.AdminURL+"/api/blocks/192.0.2.1", "")
		s.Signal(syscall.SIGKILL)
		s.Wait()

		s = harness.Start(t, demoOnly+adminOpen+store, harness.Dir(s.Dir))
		if s.Reload(challengingSite + store); !honoursPass(s, cookie) {
			t.Error("a pass from before the restart is void")
		}
		if list := s.Get(s.AdminURL + "/api/blocks").Body; !strings.Contains(list, "192.0.2.1/32") || strings.Contains(list, "unsaved") {
			t.Errorf("the blocks are %s", list)
		}
	})
}

func TestPassesConvergeAfterAStartWithoutRedis(t *testing.T) {
	t.Parallel()
	server, store := startRedisWithManualsACL(t)
	first := harness.Start(t, challengingSite+store)
	before := earnSharedPass(t, first)
	server.Kill()
	second := harness.Start(t, challengingSite+store)
	during := earnSharedPass(t, second)
	server.Restart()
	for _, s := range []*harness.Sluice{first, second} {
		harness.Eventually(t, "both passes to count", func() bool { return honoursPass(s, before) && honoursPass(s, during) })
	}
	if third := harness.Start(t, challengingSite+store); !honoursPass(third, before) || !honoursPass(third, during) {
		t.Error("a new instance does not honour both passes from its first request")
	}
}

func TestPassesAndBlocksNeedNoWritableFolder(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, challengingSite+"state_file: missing/sluice.db")
	if !honoursPass(s, earnSharedPass(t, s)) {
		t.Error("the pass is void")
	}
	expectNote(t, adminCommand(t, s, "block", "127.0.0.1"), "missing/sluice.db.blocks")
	expectSeries(t, s, "/", 403)
}
