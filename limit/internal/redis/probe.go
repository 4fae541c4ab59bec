package redis

import (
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
	if err := probeScript.Eval(sh.ctx, master, keys).Err(); err != nil {
		return err
	}
	sh.warnOfEviction(master)
	return batch.Within(sh.Timeout, sh.PendingWork, func() error { return probeScript.EvalSha(sh.ctx, master, keys).Err() })
}

// probeTarget returns the shard's master and two keys in a random slot of it.
// Without a cluster they are in two slots, as a batch's keys are.
func (sh *shard) probeTarget(client *redisconn.Client) (master *redis.Client, keys []string) {
	prefix := sh.Prefix + string(script.FormatVersion) + "p"
	if sh.store.options.Mode == redisconn.Proxy {
		return client.UniversalClient.(*redis.Client), []string{prefix + "{a}a", prefix + "{a}b"}
	}
	if client.Cluster == nil {
		return client.UniversalClient.(*redis.Client), []string{prefix + "{a}", prefix + "{b}"}
	}
	for i := 0; i < slotDraws && sh.address != ""; i++ {
		slot := strconv.Itoa(rand.Int())
		if master, err := client.Cluster.MasterForKey(sh.ctx, slot); err == nil && master.Options().Addr == sh.address {
			return master, []string{prefix + "{" + slot + "}a", prefix + "{" + slot + "}b"}
		}
	}
	return nil, nil
}

// warnOfEviction reads INFO, which hosted services allow where they forbid CONFIG.
func (sh *shard) warnOfEviction(master *redis.Client) {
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
