//go:build unix

package test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"sluice/test/harness"
	"sluice/test/redistest"
)

const proxiedLimits = `
limits:
  - {name: each, per: "header:Client", algorithm: sliding_window, rate: 10/day}
  - {name: yearly, per: "header:Client", algorithm: quota, rate: 100/year}
  - {name: all, per: global, rate: 1/day, burst: 1000}
routes: [{backend: demo, limits: [each, yearly, all]}]`

func TestProxyModeCountsExactly(t *testing.T) {
	t.Parallel()
	for name, kind := range map[string]redistest.ProxyKind{"first key": redistest.RoutesByFirstKey, "one slot": redistest.RefusesCrossSlot} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			proxy := redistest.StartProxy(t, kind)
			config := harness.RedisYAML("proxy", proxy.URL()) + proxiedLimits
			fleet := []*harness.Sluice{harness.Start(t, config), harness.Start(t, config)}
			var admitted [16]atomic.Int64
			var senders sync.WaitGroup
			for i := range 2 * len(admitted) {
				senders.Go(func() {
					for range 11 {
						if fleet[i%2].Get("/", fmt.Sprint("Client: ", i/2)).Status == 200 {
							admitted[i/2].Add(1)
						}
					}
				})
			}
			senders.Wait()
			for i := range admitted {
				if n := admitted[i].Load(); n != 10 {
					t.Errorf("client %d was admitted %d times, want 10", i, n)
				}
			}
			expectLeft(t, fleet[0].Get("/", "Client: last"), "all", 1000-10*len(admitted)-1)
			expectNoOutage(t, fleet...)

			proxy.Shards[1].Kill()
			fleet[0].WaitLog("redis is down")
			proxy.Shards[1].Restart()
			fleet[0].WaitLog("redis is back")
		})
	}
}

func TestWrongModeForAProxyIsNamed(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		kind      redistest.ProxyKind
		mode, fix string
	}{
		{redistest.RoutesByFirstKey, "single", "set redis.mode to proxy"},
		{redistest.RefusesCrossSlot, "single", "or proxy for one address"},
		{redistest.IgnoresTags, "proxy", "enable_hashtagging"},
	} {
		s := harness.Start(t, harness.RedisYAML(c.mode, redistest.StartProxy(t, c.kind).URL())+proxiedLimits)
		if line := s.WaitLog("redis is down"); !strings.Contains(line, c.fix) {
			t.Errorf("the log says %s, and not %q", line, c.fix)
		}
	}
}

func expectNoOutage(t *testing.T, fleet ...*harness.Sluice) {
	t.Helper()
	for _, s := range fleet {
		if strings.Contains(s.Logs(), "redis is down") {
			t.Error("an instance took Redis for down")
		}
	}
}
