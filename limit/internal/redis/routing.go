package redis

import (
	"crypto/rand"
	"errors"
	"strconv"

	"github.com/redis/go-redis/v9"

	"sluice/internal/redisconn"
)

const (
	// routingKeys is the number of keys in a check. A proxy with two shards puts them all
	// on one, and so passes by chance, once in eight million checks.
	routingKeys = 24

	putSource = `for _, key in ipairs(KEYS) do redis.call('SET', key, '', 'EX', '60') end return 1`
	// takeSource deletes a key, and answers nil if it was not there.
	takeSource = `return redis.call('DEL', KEYS[1]) == 1`
)

// checkRouting makes sure that a key is found wherever it stands in a call. A proxy that
// sends a script to the shard of its first key would otherwise keep a bucket on several
// shards, and each would admit the whole limit.
func (sh *shard) checkRouting(server *redis.Client) error {
	s := sh.store
	if s.options.Mode != redisconn.Single && s.options.Mode != redisconn.Proxy {
		return nil
	}
	tag, keys := rand.Text(), make([]string, routingKeys)
	for i := range keys {
		if s.options.Mode == redisconn.Single {
			tag = rand.Text()
		}
		keys[i] = s.probeKey(tag, strconv.Itoa(i))
	}
	if err := server.Eval(sh.ctx, putSource, keys).Err(); err != nil {
		return err
	}
	_, err := server.Pipelined(sh.ctx, func(pipeline redis.Pipeliner) error {
		for _, key := range keys {
			pipeline.Eval(sh.ctx, takeSource, []string{key})
		}
		return nil
	})
	switch {
	case !errors.Is(err, redis.Nil):
		return err
	case s.options.Mode == redisconn.Proxy:
		return redisconn.ErrIgnoresTags
	}
	return redisconn.ErrRoutesByFirstKey
}

// probeShards runs the probe on a proxy's shards, which it reaches with random tags. Otherwise
// the store would come back, and fail again, for as long as one of them is down.
func (sh *shard) probeShards(proxy *redis.Client) error {
	if sh.store.options.Mode != redisconn.Proxy {
		return nil
	}
	_, err := proxy.Pipelined(sh.ctx, func(pipeline redis.Pipeliner) error {
		for range routingKeys {
			probeScript.Eval(sh.ctx, pipeline, sh.store.probeKeys(rand.Text()))
		}
		return nil
	})
	return err
}
