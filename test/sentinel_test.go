//go:build unix

package test

import (
	"strings"
	"testing"

	"sluice/test/harness"
	"sluice/test/redistest"
)

func TestSentinelFailover(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*redistest.Server){"killed": (*redistest.Server).Kill, "hung": (*redistest.Server).Pause} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := redistest.StartSentinel(t)
			d := startDrill(t, "sentinel", s.URL())
			d.expectShared()

			// A quorum that one sentinel cannot reach holds the failover back.
			orderRedis(t, s.Monitor, "sentinel", "set", redistest.MasterName, "quorum", 2)
			lose(s.Master)
			d.expectOutage(5, 2*drillBurst)
			orderRedis(t, s.Monitor, "sentinel", "set", redistest.MasterName, "quorum", 1)
			awaitPromotion(t, s.Replica)
			d.expectRecovery()
		})
	}
}

func TestPlannedFailoverLosesNoCharge(t *testing.T) {
	t.Parallel()
	s := redistest.StartSentinel(t)
	config := harness.RedisYAML("sentinel", s.URL()) + plentifulQuota
	fleet := []*harness.Sluice{harness.Start(t, config), harness.Start(t, config)}
	harness.Eventually(t, "both instances to subscribe", func() bool {
		return strings.Count(s.Monitor.Client.ClientList(t.Context()).Val(), " sub=1") == 4
	})
	// After a full sync, a master sends nothing more until the replica's first acknowledgement.
	orderRedis(t, s.Master, "set", "replicated", 1)
	harness.Eventually(t, "the replica to follow", func() bool { return s.Replica.Client.Exists(t.Context(), "replicated").Val() == 1 })
	stop := steadyLoad(t, fleet...)
	orderRedis(t, s.Monitor, "sentinel", "failover", redistest.MasterName)
	for _, instance := range fleet {
		if line := instance.WaitLog("chose a new master"); !strings.Contains(line, "no count was lost") {
			t.Fatal(line)
		}
	}
	harness.Eventually(t, "the failover to end", func() bool { return strings.Contains(s.Monitor.Logs(), "+switch-master") })
	admitted := stop()
	s.Master.Kill()
	expectLeft(t, fleet[0].Get("/"), "yearly", 1000000-admitted-1)
	expectNoOutage(t, fleet...)
}
