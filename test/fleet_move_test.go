//go:build unix

package test

import (
	"strings"
	"testing"

	"sluice/test/harness"
	"sluice/test/redistest"
)

const movedQuotas = `
api_keys: {file: keys.yaml}
limits:
  - {name: by-ip, algorithm: quota, rate: 100/year}
  - {name: by-key, per: api_key, algorithm: quota, rate: 100/year}
routes: [{backend: demo, api_key: required, cost: 19, limits: [by-ip, by-key]}]`

var movedKeys = harness.File("keys.yaml", "keys: [{id: acme, key: secret}]")

// spendBoth spends 19 units of both quotas, and checks what is left.
func spendBoth(t *testing.T, s *harness.Sluice, left int) {
	t.Helper()
	r := s.Get("/", "X-API-Key: secret")
	expectLeft(t, r, "by-ip", left)
	expectLeft(t, r, "by-key", left)
}

// spentAlone returns a folder whose state file has 19 units of both quotas.
func spentAlone(t *testing.T, opts ...harness.Option) string {
	s := harness.Start(t, movedQuotas, append(opts, movedKeys)...)
	spendBoth(t, s, 81)
	stopCleanly(t, s)
	return s.Dir
}

func TestStateFilesMoveToRedisOnce(t *testing.T) {
	t.Parallel()
	for mode, start := range map[string]func(*testing.T) string{
		"single":  func(t *testing.T) string { return redistest.Start(t).URL() },
		"cluster": func(t *testing.T) string { return redistest.StartCluster(t, 0).URL() },
		"proxy":   func(t *testing.T) string { return redistest.StartProxy(t, redistest.RefusesCrossSlot).URL() },
	} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			config := harness.RedisYAML(mode, start(t)) + movedQuotas
			first, second := spentAlone(t), spentAlone(t)
			saved := contentOf(t, first, "sluice.db")
			for i, dir := range []string{first, second} {
				s := harness.Start(t, config, harness.Dir(dir))
				spendBoth(t, s, 100-38*(i+1))
				if line := s.WaitLog("moved the state file's counts"); !strings.Contains(line, `"units":38`) {
					t.Error(line)
				}
			}
			if strings.Contains(contentOf(t, first, "sluice.db"), "by-ip") {
				t.Error("the file still has its counts")
			}
			// This is what a kill leaves after Redis has got the counts and before the file is emptied.
			spendBoth(t, harness.Start(t, config, movedKeys, harness.File("sluice.db", saved)), 5)
		})
	}
}

func TestReleasedStateFileMovesToRedis(t *testing.T) {
	t.Parallel()
	config := harness.RedisYAML("single", releaseACL(t)) + movedQuotas
	spendBoth(t, harness.Start(t, config, harness.Dir(spentAlone(t, releasedProgram(t)))), 62)
	spendBoth(t, harness.Start(t, config, harness.Dir(spentAlone(t))), 24)
	spendBoth(t, harness.Start(t, config, movedKeys, releasedProgram(t)), 5)
}

func TestCountsOutlastAStartAndAStopWithoutRedis(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	server.Kill()
	config, dir := harness.RedisYAML("single", server.URL())+movedQuotas, harness.Dir(spentAlone(t))
	s := harness.Start(t, config, dir)
	spendBoth(t, s, 62)
	stopCleanly(t, s)
	s.WaitLog("saved for the next start")

	s = harness.Start(t, config, dir)
	spendBoth(t, s, 43)
	server.Restart()
	s.WaitLog("moved the state file's counts")
	stopCleanly(t, s)
	spendBoth(t, harness.Start(t, config, dir), 24)
}
