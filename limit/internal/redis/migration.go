package redis

import (
	"errors"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"

	"sluice/internal/redisconn"
	"sluice/limit/internal/batch"
)

// While a slot is stuck in migration, Redis cannot decide for a client who has several keys,
// some of them missing or moved. The first such requests wait for the timeout; they and later
// ones meet on_failure. If the master that a slot is moving to is lost, each request that is
// sent on to it counts as a brief outage of the master that the slot is leaving.

// skipWaitFor is how long, after a request gave up on a migration, others do not wait for it.
const skipWaitFor = 10 * time.Second

// slotMoving reports whether a cluster turned a call down, unrun, because its slot
// is between masters. go-redis returns a redirect only after following several.
func slotMoving(err error) bool {
	return slices.ContainsFunc([]string{"TRYAGAIN ", "MOVED ", "ASK ", "CLUSTERDOWN Hash slot not served"},
		func(prefix string) bool { return redis.HasErrorPrefix(err, prefix) })
}

// Retry repeats a job that failed with err although Redis is up, for the length of a timeout.
func (s *Store) Retry(j *batch.Job, err error) error {
	for ticks := 0; errors.Is(err, batch.ErrOverloaded); ticks++ {
		if ticks == batch.TicksPerTimeout {
			s.sampledLog.Warn("requests get 503 because their limits cannot be checked", zap.Error(err))
			break
		}
		batch.Tick(s.options.Timeout, s.pending) // a connection or a place in the queue may come free
		err = s.BatcherFor(j.Ops[0].Key.Tag()).Do(j)
	}
	return s.awaitSlot(j, err)
}

// awaitSlot repeats a job that failed with err, if that is because its slot moves.
// A client with several keys can be decided nowhere meanwhile. Its job waits for
// the timeout outside the batcher, and then fails alone: the shard stays up.
func (s *Store) awaitSlot(j *batch.Job, err error) error {
	client := j.Ops[0].Key.Tag()
	for ticks := 0; s.options.Mode == redisconn.Cluster && slotMoving(err); ticks++ {
		sh := s.shardFor(client)
		if last := sh.gaveUp.Load(); ticks == batch.TicksPerTimeout || last != nil && time.Since(*last) < skipWaitFor {
			sh.gaveUp.Store(new(time.Now()))
			s.sampledLog.Warn("a slot has no one master, so some of its clients meet on_failure", redisconn.ErrorField(err))
			break
		}
		batch.Tick(s.options.Timeout, s.pending)
		err = s.shardFor(client).Do(j)
	}
	return err
}
