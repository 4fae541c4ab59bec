package redis

import (
	"cmp"
	"context"
	"math/rand/v2"
	"strconv"

	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"

	"sluice/internal/redisconn"
	"sluice/limit/internal/batch"
	"sluice/limit/internal/script"
	"sluice/scripts"
)

// slotDraws is enough random draws to find a master that has one slot of 16,384.
const slotDraws = 1 << 17

var probeScript = redis.NewScript(scripts.Probe)

// probe writes to the master as a decision would, and as quickly as one must. A
// PING would also succeed on a Redis that is full or read-only. A master that
// has no slots passes: its clients have another.
func (sh *shard) probe(client *redisconn.Client) error {
	master, keys := sh.probeTarget(client)
	if master == nil {
		return nil
	}
	// A context does not end a read that has begun.
	defer context.AfterFunc(sh.store.ctx, func() { _ = client.Close() })()
	err := batch.Within(sh.store.options.SocketTimeout(), sh.PendingWork, func() error {
		if err := probeScript.Eval(sh.ctx, master, keys).Err(); err != nil {
			return err
		}
		sh.warnOfEviction(master)
		return cmp.Or(sh.checkRouting(master), sh.probeShards(master))
	})
	if err != nil {
		return err
	}
	return sh.within(func() error { return probeScript.EvalSha(sh.ctx, master, keys).Err() })
}

// heartbeat finds out that a master is down when no decision would. A quick one is a
// single command, except behind a proxy.
func (sh *shard) heartbeat(thorough bool) {
	client := sh.store.conn.Decisions()
	if client == nil || sh.Down() {
		return
	}
	master, keys := sh.probeTarget(client)
	if master == nil {
		return
	}
	defer context.AfterFunc(sh.store.ctx, func() { _ = client.Close() })()
	// It may have to connect, and no request waits for it, so it gets longer than a decision.
	err := batch.Within(sh.store.options.SocketTimeout(), sh.PendingWork, func() error {
		if thorough {
			return sh.checkRouting(master)
		}
		return cmp.Or(probeScript.Run(sh.ctx, master, keys).Err(), sh.probeShards(master))
	})
	if client == sh.store.conn.Decisions() {
		sh.failIfDown(err)
	}
}

// failIfDown takes a probe's result, and starts an outage if the master is at fault.
func (sh *shard) failIfDown(err error) {
	if err != nil && !redisconn.OutOfDescriptors(err) && (sh.address == "" || !slotMoving(err)) {
		sh.Fail(err)
	}
}

// within gives work as long as a decision has.
func (sh *shard) within(work func() error) error {
	return batch.Within(sh.Timeout, sh.PendingWork, work)
}

// probeKey returns the name of a key that is only there for a moment.
func (s *Store) probeKey(tag, name string) string {
	return s.conn.Prefix() + string(script.FormatVersion) + "p{" + tag + "}" + name
}

func (s *Store) probeKeys(tag string) []string {
	return []string{s.probeKey(tag, "a"), s.probeKey(tag, "b")}
}

// probeTarget returns the shard's master and two keys in a random slot of it.
// Without shards they are in two slots, as a batch's keys are.
func (sh *shard) probeTarget(client *redisconn.Client) (master *redis.Client, keys []string) {
	s := sh.store
	if !s.options.Mode.Sharded() {
		return client.UniversalClient.(*redis.Client), []string{s.probeKey("a", ""), s.probeKey("b", "")}
	}
	if client.Cluster == nil {
		return client.UniversalClient.(*redis.Client), s.probeKeys("a")
	}
	for i := 0; i < slotDraws && sh.address != ""; i++ {
		slot := strconv.Itoa(rand.Int())
		if master, err := client.Cluster.MasterForKey(sh.ctx, slot); err == nil && master.Options().Addr == sh.address {
			return master, s.probeKeys(slot)
		}
	}
	return nil, nil
}

// warnOfEviction reads INFO, which hosted services allow where they forbid CONFIG.
func (sh *shard) warnOfEviction(master *redis.Client) {
	if sh.store.options.Mode == redisconn.Proxy {
		return // INFO has no key to route it by
	}
	memory := master.InfoMap(sh.ctx, "memory").Val()["Memory"]
	policy := memory["maxmemory_policy"]
	if policy == "noeviction" || memory["maxmemory"] == "0" {
		policy = ""
	}
	if last := sh.warned.Swap(&policy); policy != "" && (last == nil || *last != policy) {
		sh.outage.log.Warn("redis may evict keys, which refills limits and quotas: set maxmemory-policy to noeviction",
			zap.String("maxmemory_policy", policy))
	}
}
