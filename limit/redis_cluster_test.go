//go:build unix

package limit

import (
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"sluice/limit/internal/batch"
	"sluice/limit/internal/script"
	"sluice/scripts"
	"sluice/test/child"
	"sluice/test/redistest"
)

func slotOf(t *testing.T, node *redistest.Server, client string) int {
	tag := script.Digest(client)
	slot, err := node.Client.ClusterKeySlot(t.Context(), string(tag[:])).Result()
	equal(t, "keyslot", err, nil)
	return int(slot)
}

// clientOn returns a new client whose slot is in the given third, as that master's are at first.
func clientOn(t *testing.T, node *redistest.Server, third int) string {
	for {
		client := newClient()
		if slot := slotOf(t, node, client); third*16384/3 <= slot && slot < (third+1)*16384/3 {
			return client
		}
	}
}

// A migration is one slot on its way between two masters.
type migration struct {
	t        *testing.T
	from, to *redistest.Server
	slot     int
}

func migrate(t *testing.T, client string, from, to *redistest.Server) migration {
	m := migration{t, from, to, slotOf(t, from, client)}
	tell(t, to, "cluster setslot", m.slot, "importing", from.NodeID())
	tell(t, from, "cluster setslot", m.slot, "migrating", to.NodeID())
	return m
}

func (m migration) moveKeys() {
	for _, key := range m.from.Client.ClusterGetKeysInSlot(m.t.Context(), m.slot, 100).Val() {
		tell(m.t, m.from, "migrate 127.0.0.1", portOf(m.to.Addr), key, 0, 30_000)
	}
}

func (m migration) finish() {
	m.moveKeys()
	tell(m.t, m.to, "cluster setslot", m.slot, "node", m.to.NodeID())
	tell(m.t, m.from, "cluster setslot", m.slot, "node", m.to.NodeID())
}

// race has 8 goroutines for each member send the request n times, and returns how many got in.
func race(members []*member, n int, charges func() []Charge) int64 {
	var admitted atomic.Int64
	var wg sync.WaitGroup
	for i := range 8 * len(members) {
		wg.Go(func() {
			m := members[i%len(members)]
			var d Decision
			for range n {
				if err := m.Decide(charges(), &d); err != nil {
					m.t.Error(err)
				} else if d.Allowed {
					admitted.Add(1)
				}
			}
		})
	}
	wg.Wait()
	return admitted.Load()
}

func TestCluster(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartCluster(t, 0)
	options := RedisOptions{URL: cluster.URL(), Mode: Cluster}
	fleet := []*member{join(t, options), join(t, options), join(t, options)}
	m, quota, bucket := fleet[0], yearly(t, 100), build(t, "1/day", Spec{Burst: 150})

	t.Run("clients spread over the masters", func(t *testing.T) {
		equal(t, "admitted", race(fleet, 25, func() []Charge { return []Charge{one(quota, newClient())} }), 600)
		for _, master := range cluster.Masters {
			keys := master.Client.Keys(t.Context(), "*").Val()
			if len(keys) < 120 {
				t.Fatalf("a master has %d of 600 keys", len(keys))
			}
			equal(t, "redirects", strings.Contains(master.Client.Info(t.Context(), "errorstats").Val(), "MOVED"), false)
		}
	})
	t.Run("one client's limits are exact", func(t *testing.T) {
		charges := []Charge{one(bucket, "a"), one(quota, "a")}
		for _, master := range cluster.Masters {
			tell(t, master, "script flush")
		}
		equal(t, "admitted", race(fleet, 10, func() []Charge { return charges }), 100)
		equal(t, "left", m.left(charges[0]), 50)
	})
	t.Run("a refusal across slots leaves no charge", func(t *testing.T) {
		window := build(t, "500/day", Spec{Algorithm: SlidingWindow})
		slots := build(t, "", Spec{Algorithm: Concurrency, Max: 500})
		address := clientOn(t, cluster.Masters[1], 0)
		charges := []Charge{one(window, ""), one(bucket, address), one(slots, address), one(quota, clientOn(t, cluster.Masters[1], 1))}
		equal(t, "admitted", race(fleet, 10, func() []Charge { return charges }), 100)
		for i, want := range []int64{400, 50, 400, 0} {
			equal(t, "left", m.left(charges[i]), want)
		}
	})
	for _, m := range fleet {
		m.said()
		equal(t, "fallbacks", m.Stats().Fallbacks, 0)
	}
}

func TestReshardingKeepsCountsExact(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartCluster(t, 0)
	options := RedisOptions{URL: cluster.URL(), Mode: Cluster}
	fleet := []*member{join(t, options), join(t, options)}
	const plenty = 100_000
	single, double := clientOn(t, cluster.Masters[1], 0), clientOn(t, cluster.Masters[1], 0)
	for slotOf(t, cluster.Masters[1], double) == slotOf(t, cluster.Masters[1], single) {
		double = clientOn(t, cluster.Masters[1], 0)
	}
	quota, window := yearly(t, plenty), build(t, "100000/day", Spec{Algorithm: SlidingWindow})

	var moved atomic.Bool
	var load sync.WaitGroup
	defer load.Wait()
	defer moved.Store(true)
	var admitted [2]int64
	fleet[0].decide(t, one(quota, double), one(window, double))
	admitted[1]++
	for i, charges := range [][]Charge{{one(quota, single)}, {one(quota, double), one(window, double)}} {
		load.Go(func() {
			for last := false; !last; time.Sleep(time.Millisecond) {
				last = moved.Load()
				admitted[i] += race(fleet, 1, func() []Charge { return charges })
			}
		})
	}
	for _, client := range []string{single, double} {
		const stage = 100 * time.Millisecond // for requests to meet each
		time.Sleep(stage)
		m := migrate(t, client, cluster.Masters[0], cluster.Masters[1])
		time.Sleep(stage)
		m.moveKeys()
		time.Sleep(stage)
		m.finish()
	}
	moved.Store(true)
	load.Wait()

	equal(t, "one key", fleet[0].left(one(quota, single)), plenty-admitted[0])
	equal(t, "two keys", fleet[0].left(one(window, double)), plenty-admitted[1])
	equal(t, "keys moved", cluster.Masters[1].Client.DBSize(t.Context()).Val(), 3)
	for _, m := range fleet {
		m.said()
		equal(t, "fallbacks", m.Stats().Fallbacks, 0)
	}
}

func TestStuckMigrationFailsOnlyItsClients(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartCluster(t, 0)
	for _, master := range cluster.Masters {
		tell(t, master, manualACL(t, "sluice"), "+cluster|slots +asking")
	}
	const timeout = 2 * time.Second
	m := join(t, RedisOptions{URL: "redis://sluice:PASSWORD@" + cluster.Masters[0].Addr, Mode: Cluster, Timeout: timeout})
	client, quota, bucket := clientOn(t, cluster.Masters[1], 0), yearly(t, 100), build(t, "50/day", Spec{})
	lone := build(t, "100/3650d", Spec{Name: "lone"})
	m.decide(t, one(quota, client), one(lone, client))
	stuck := migrate(t, client, cluster.Masters[0], cluster.Masters[1])
	stuck.moveKeys()

	// One key follows ASK, to a master that has not seen the script.
	equal(t, "left", m.decide(t, one(lone, client)).States[0].Remaining, 98)
	equal(t, "fallbacks", m.Stats().Fallbacks, 0)

	began := time.Now()
	m.admits(t, 50, one(quota, client), one(bucket, client))
	if took := time.Since(began); took < timeout || took > 10*timeout {
		t.Fatalf("51 requests took %s, where one should wait for %s", took, timeout)
	}
	for master := range 3 {
		m.admits(t, 50, one(bucket, clientOn(t, cluster.Masters[1], master)))
	}
	equal(t, "fallbacks", m.Stats().Fallbacks, 51)

	stuck.finish()
	m.awaitLeft(one(quota, client), 49)
	m.said("a slot has no one master")
}

func TestHungMasterFailsOnlyItsClients(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartCluster(t, 1, "--cluster-replica-no-failover", "yes", "--maxmemory", "100mb", "--maxmemory-policy", "allkeys-lru")
	m := join(t, RedisOptions{URL: cluster.Masters[0].URL(), Mode: Cluster, Timeout: 2 * time.Second})
	m.said(saysEvicts, saysEvicts, saysEvicts)
	m.logs.TakeAll()
	lost := m.redis.BatcherFor(script.Digest(clientOn(t, cluster.Masters[1], 0)))
	cluster.Masters[0].Pause()

	quota := yearly(t, 5)
	orphan := one(quota, clientOn(t, cluster.Masters[1], 0))
	m.admits(t, 5, orphan)
	m.admits(t, 5, one(quota, clientOn(t, cluster.Masters[1], 1)))
	m.admits(t, 5, one(quota, clientOn(t, cluster.Masters[1], 2)))
	m.said(saysDown)
	m.mentions("shard:" + cluster.Masters[0].Addr)
	equal(t, "fallbacks", m.Stats().Fallbacks, 6)
	equal(t, "up", m.Stats().Up, false)

	tell(t, cluster.Replicas[0], "cluster failover takeover")
	child.Eventually(t, "the store to be up", func() bool { return m.Stats().Up })
	m.awaitLeft(orphan, 1) // the call that got no answer is not owed
	child.Eventually(t, "the lost shard to end", func() bool {
		peek := script.Op{Action: scripts.ActionPeek, Key: quota.script.Key(script.Digest("a"), ""), Limit: &quota.script, Cost: 1}
		return errors.Is(lost.Do(&batch.Job{Ops: []script.Op{peek}}), batch.ErrClosed)
	})
	equal(t, "outages", m.Stats().Failures, 1)
	equal(t, "uncounted", m.Stats().Uncounted, 1)
	m.mentions(saysBack)
}

func TestFailedShardLeavesTheOthersStatesTrue(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartCluster(t, 0)
	local := join(t, RedisOptions{URL: cluster.URL(), Mode: Cluster})
	allow := join(t, RedisOptions{URL: cluster.URL(), Mode: Cluster, OnFailure: FailAllow})
	quota := yearly(t, 5)
	orphan, drained := one(quota, clientOn(t, cluster.Masters[1], 0)), one(quota, clientOn(t, cluster.Masters[1], 1))
	allow.admits(t, 5, drained)
	cluster.Masters[0].Kill()

	local.decide(t, orphan)
	states, err := local.Peek([]Charge{orphan, drained})
	equal(t, "error", err, nil)
	equal(t, "left", [2]int64{states[0].Remaining, states[1].Remaining}, [2]int64{4, 0})
	equal(t, "the unchecked limit", allow.admits(t, 0, orphan, drained).States[0], State{Remaining: 5})

	states, err = local.Reset([]Charge{orphan, drained})
	equal(t, "a reset's error", errors.Is(err, ErrUnavailable), true)
	equal(t, "left before the reset", [2]int64{states[0].Remaining, states[1].Remaining}, [2]int64{4, 0})
	equal(t, "left after it", [2]int64{local.left(orphan), local.left(drained)}, [2]int64{5, 5})
}

func TestSlotsWithoutAMaster(t *testing.T) {
	t.Parallel()
	node := loneCluster(t, "--cluster-require-full-coverage", "no")
	tell(t, node, "cluster delslotsrange 0 5460")
	m := join(t, RedisOptions{URL: node.URL(), Mode: Cluster, Timeout: 2 * time.Second})
	orphan := one(yearly(t, 1), clientOn(t, node, 0))
	m.admits(t, 1, orphan)
	m.admits(t, 1, one(orphan.Limit, clientOn(t, node, 1)))
	equal(t, "fallbacks", m.Stats().Fallbacks, 2)
	tell(t, node, "cluster addslotsrange 0 5460")
	m.awaitLeft(orphan, 0)
	m.said("a slot has no one master")
}

func TestClusterDownAtStart(t *testing.T) {
	t.Parallel()
	node := loneCluster(t, "--maxmemory", "100mb", "--maxmemory-policy", "allkeys-lru")
	tell(t, node, "cluster flushslots")
	m := join(t, RedisOptions{URL: node.URL(), Mode: Cluster})
	m.said(saysDown)
	equal(t, "up", m.Stats().Up, false)
	quota := one(yearly(t, 5), "a")
	m.decide(t, quota)
	tell(t, node, "cluster addslotsrange 0 16383")
	child.Eventually(t, "the debt to be paid", func() bool { return node.Client.DBSize(t.Context()).Val() == 1 })
	equal(t, "left", m.left(quota), 4)
	child.Eventually(t, "the warning", func() bool { return strings.Contains(m.logText(), saysEvicts) })
}
