package limit

import (
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

// stallMemory is how long, after a request gave up on a migration, others do not wait for it.
const stallMemory = 10 * time.Second

// slotMoving reports whether a cluster turned a call down, unrun, because its slot
// is between masters. go-redis returns a redirect only after following several.
func slotMoving(err error) bool {
	return slices.ContainsFunc([]string{"TRYAGAIN ", "MOVED ", "ASK ", "CLUSTERDOWN Hash slot not served"},
		func(prefix string) bool { return redis.HasErrorPrefix(err, prefix) })
}

// awaitSlot repeats a job that failed with err, if that is because its slot moves.
// A client with several keys can be decided nowhere meanwhile. Its job waits for
// the timeout outside the batcher, and then fails alone: the shard stays up.
func (s *redisStore) awaitSlot(j *job, err error) error {
	client := j.lines[0].key.tag()
	for ticks := 0; s.options.Mode == Cluster && slotMoving(err); ticks++ {
		sh := s.shardFor(client)
		if last := sh.stalled.Load(); ticks == ticksPerTimeout || last != nil && time.Since(*last) < stallMemory {
			sh.stalled.Store(new(time.Now()))
			s.seldom.Warn("a slot has no one master, so some of its clients meet on_failure", errorField(err))
			break
		}
		tick(s.options.Timeout, s.backlog)
		err = s.shardFor(client).do(j)
	}
	return err
}
