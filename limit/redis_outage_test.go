//go:build unix

package limit

import (
	"errors"
	"strings"
	"testing"
	"time"

	"sluice/limit/internal/refusals"
	"sluice/limit/internal/script"
	"sluice/test/child"
	"sluice/test/redistest"
)

const (
	saysDown   = "redis is down"
	saysBack   = "redis is back"
	saysEvicts = "redis may evict keys"
)

func TestOnFailure(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	local := join(t, RedisOptions{URL: server.URL()})
	allow := join(t, RedisOptions{URL: server.URL(), OnFailure: FailAllow})
	deny := join(t, RedisOptions{URL: server.URL(), OnFailure: FailDeny})
	server.Kill()

	c := one(build(t, "2/day", Spec{}), "a")
	local.admits(t, 2, c)
	for range 3 {
		equal(t, "allow", outcome(allow.decide(t, c)), "allowed true, delay 0s, wait 0s, []")
		equal(t, "deny", errors.Is(deny.Decide([]Charge{c}, new(Decision)), ErrUnavailable), true)
	}
	for _, m := range []*member{local, allow, deny} {
		m.said(saysDown)
		stats := m.Stats()
		equal(t, "up, failures, fallbacks", [3]any{stats.Up, stats.Failures, stats.Fallbacks}, [3]any{false, uint64(1), uint64(3)})
	}

	before := allow.Stats().Uncounted
	allow.decide(t, one(yearly(t, 5), "a"))
	equal(t, "quota units that passed unchecked", allow.Stats().Uncounted-before, uint64(1))
}

func TestShadowLimitsAloneDenyNothingInAnOutage(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	m := join(t, RedisOptions{URL: server.URL(), OnFailure: FailDeny})
	server.Kill()

	shadow, enforced := one(build(t, "2/day", Spec{Name: "shadow", Shadow: true}), "a"), one(build(t, "2/day", Spec{}), "a")
	d := m.decide(t, shadow)
	equal(t, "allowed, state", [2]any{d.Allowed, d.States[0]}, [2]any{true, State{Remaining: 2}})
	equal(t, "with a real limit", errors.Is(m.Decide([]Charge{shadow, enforced}, d), ErrUnavailable), true)
}

func TestRefusalOutlastsTheOutage(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	m := join(t, RedisOptions{URL: server.URL()})
	c := one(build(t, "1/day", Spec{}), "a")
	first := m.admits(t, 1, c)
	server.Kill()
	time.Sleep(refusals.MaxAge)
	later := m.decide(t, c)
	m.said(saysDown)
	if passed := first.Wait - later.Wait; later.Allowed || passed < refusals.MaxAge || passed > child.Patience {
		t.Fatalf("after a wait of %s: %s", first.Wait, outcome(later))
	}
}

func TestQuotaAndSlotsAreSettledAfterAnOutage(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	m := join(t, RedisOptions{URL: server.URL()})
	quota := one(yearly(t, 100), "a")
	slots := one(build(t, "", Spec{Algorithm: Concurrency, Max: 3}), "a")
	m.decide(t, quota)
	before := m.decide(t, quota, slots)

	tell(t, server, "replicaof 127.0.0.1", redistest.Port(t))
	for range 10 {
		m.decide(t, quota)
	}
	m.decide(t, quota).Settle(refundAll)
	during := m.decide(t, quota)
	before.Settle(refundAll)
	before.Release()
	m.said(saysDown)

	tell(t, server, "replicaof no one")
	m.said(saysDown, saysBack)
	m.awaitLeft(quota, 100-1-10-1)
	during.Settle(refundAll)
	m.awaitLeft(quota, 100-1-10)
	equal(t, "close", m.Close(), nil)

	other := join(t, RedisOptions{URL: server.URL()})
	equal(t, "quota", other.left(quota), 100-1-10)
	equal(t, "slots", other.left(slots), 3)
}

func TestLateRefundMintsNothing(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	server.Kill()
	m := join(t, RedisOptions{URL: server.URL()})
	quota := one(yearly(t, 5), "a")
	during := m.decide(t, quota)
	server.Restart()
	m.said(saysDown, saysBack)
	m.awaitLeft(quota, 4)
	tell(t, server, "flushall")
	during.Settle(refundAll)
	equal(t, "close", m.Close(), nil)
	join(t, RedisOptions{URL: server.URL()}).admits(t, 5, quota)
}

func TestStoppingInAnOutageLogsTheUncountedQuota(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	server.Kill()
	m := join(t, RedisOptions{URL: server.URL()})
	m.admits(t, 5, one(yearly(t, 5), "a"))
	m.decide(t, one(yearly(t, 5), "b"))
	equal(t, "close", m.Close(), nil)
	m.said(saysDown, "quota spent while redis was down")
	m.mentions("units:6")
}

func TestLostReplyIsChargedOnce(t *testing.T) {
	t.Parallel()
	for mode, start := range map[Mode]func(t *testing.T) (*relay, string){
		Single: func(t *testing.T) (*relay, string) {
			r := startRelay(t, redistest.Start(t))
			return r, "redis://" + r.addr
		},
		Sentinel: func(t *testing.T) (*relay, string) {
			r := startRelay(t, redistest.Start(t))
			return r, watch(t, portOf(r.addr)).URL() + "?master_name=main"
		},
		Cluster: func(t *testing.T) (*relay, string) {
			node := loneCluster(t, "--cluster-announce-ip", "127.0.0.1")
			r := startRelay(t, node)
			tell(t, node, "config set cluster-announce-port", portOf(r.addr))
			return r, "redis://" + r.addr
		},
	} {
		t.Run(mode.String(), func(t *testing.T) {
			t.Parallel()
			r, url := start(t)
			url += map[bool]string{true: "&", false: "?"}[strings.Contains(url, "?")] + "max_retries=5"
			m := join(t, RedisOptions{URL: url, Mode: mode})
			quota := one(yearly(t, 10), "a")
			slots := one(build(t, "", Spec{Algorithm: Concurrency, Max: 3}), "a")
			m.decide(t, quota)

			r.drop.Store(true)
			equal(t, "allowed", m.decide(t, quota, slots).Allowed, true)
			m.said(saysDown, saysBack)
			equal(t, "close", m.Close(), nil) // which sends any debt
			m.mentions("may be missing from the shared counts map[units:1]")
			other := join(t, RedisOptions{URL: url, Mode: mode})
			equal(t, "quota", other.left(quota), 8)
			equal(t, "slots", other.left(slots), 3)
		})
	}
}

// It is not parallel, as the timeout slows down in a busy process.
func TestSlowRedisStaysDown(t *testing.T) {
	r := startRelay(t, redistest.Start(t))
	r.lag.Store(int64(250 * time.Millisecond))
	m := join(t, RedisOptions{URL: "redis://" + r.addr, Timeout: 10 * time.Millisecond})
	m.said(saysDown)
	m.mentions("no answer within 10ms")
	r.lag.Store(0)
	m.said(saysDown, saysBack)
}

func TestFullOrReadOnlyRedisFailsTheProbe(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	for _, c := range [][3]string{
		{"config set maxmemory 1", "config set maxmemory 0", "OOM"},
		{"replicaof 127.0.0.1 " + portOf(redistest.Start(t, "--requirepass", "x").Addr), "replicaof no one", "READONLY"},
		{"config set min-replicas-to-write 1", "config set min-replicas-to-write 0", "NOREPLICAS"},
	} {
		tell(t, server, c[0])
		m := join(t, RedisOptions{URL: server.URL()})
		equal(t, "recovered", m.redis.Reconnect() == nil, false)
		m.mentions(c[2])
		tell(t, server, c[1])
		m.said(saysDown, saysBack)
		equal(t, "keys left by probes", server.Client.DBSize(t.Context()).Val(), 0)
	}
}

func TestForeignKeyIsNoOutage(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	m := join(t, RedisOptions{URL: server.URL()})
	c := one(build(t, "2/day", Spec{}), "a")
	k := c.Limit.script.Key(script.Digest("a"), "")
	tell(t, server, "set sluice:"+string(k.Text()), "short")
	m.admits(t, 2, c)
	m.admits(t, 2, one(c.Limit, "b"))
	m.said("redis failed a call")
	equal(t, "fallbacks", m.Stats().Fallbacks, 3)
}

func TestEvictionWarning(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, "--maxmemory", "100mb", "--maxmemory-policy", "volatile-lru")
	join(t, RedisOptions{URL: server.URL()}).said(saysEvicts)

	server.Kill()
	late := join(t, RedisOptions{URL: server.URL()})
	server.Restart()
	late.said(saysDown, saysEvicts, saysBack)
	late.mentions("volatile-lru")

	tell(t, server, "config set maxmemory-policy noeviction")
	join(t, RedisOptions{URL: server.URL()}).said()
	tell(t, server, "config set maxmemory-policy allkeys-lru maxmemory 0")
	join(t, RedisOptions{URL: server.URL()}).said()
}

func TestHungSentinelHoldsNothingUp(t *testing.T) {
	t.Parallel()
	old, next := redistest.Start(t), redistest.Start(t)
	hung, well := watch(t, portOf(old.Addr)), watch(t, portOf(next.Addr))
	well.Pause()
	// To wait for a hung sentinel would take four minutes.
	m := join(t, RedisOptions{URL: hung.URL() + "?master_name=main&addr=" + well.Addr, Mode: Sentinel, Timeout: time.Minute})
	limit := yearly(t, 1)
	m.admits(t, 1, one(limit, "a"))
	equal(t, "keys on the old master", old.Client.DBSize(t.Context()).Val(), 1)

	hung.Pause()
	well.Resume()
	tell(t, old, "config set maxmemory 1")
	m.decide(t, one(limit, "b"))
	m.said(saysDown, "the sentinels chose a new master: counts that", saysBack)
	m.awaitLeft(one(limit, "b"), 0)
	equal(t, "keys on the next master", next.Client.DBSize(t.Context()).Val(), 1)
}

func TestLostSentinelMattersOnlyAfterAnOutage(t *testing.T) {
	t.Parallel()
	master := redistest.Start(t)
	sentinel := watch(t, portOf(master.Addr))
	m := join(t, RedisOptions{URL: sentinel.URL() + "?master_name=main", Mode: Sentinel})
	sentinel.Kill()
	tell(t, master, "client kill type normal")
	m.admits(t, 1, one(yearly(t, 1), "a"))
	equal(t, "fallbacks", m.Stats().Fallbacks, 0)
	master.Kill()
	m.said(saysDown)
	master.Restart()
	sentinel.Restart()
	m.said(saysDown, saysBack)
}
