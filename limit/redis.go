package limit

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// A redisStore has a shard for each master, so that each fails and recovers
// alone. They share one go-redis client.
type redisStore struct {
	options   RedisOptions
	connector *connector
	link      atomic.Pointer[link] // nil until Redis has first been found
	runner    *scriptRunner
	backlog   *backlog
	clock     func() time.Time
	counters  *counters
	log       *zap.Logger
	seldom    *zap.Logger // for what may repeat with each request: a line a minute

	first  *shard     // the only shard or, until a cluster is found, the one that stands for all
	shards sync.Map   // a cluster master's address to its *shard
	mu     sync.Mutex // guards changes to shards, and cancel

	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup
}

// openRedis returns once it knows whether Redis is up.
func openRedis(o Options, counters *counters) (*redisStore, error) {
	s := &redisStore{options: o.Redis.withDefaults(), clock: o.Clock, counters: counters, log: o.Log}
	var err error
	if s.connector, err = newConnector(s.options); err != nil {
		return nil, err
	}
	if s.backlog, err = newBacklog(); err != nil {
		return nil, err
	}
	s.seldom = s.log.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		return zapcore.NewSamplerWithOptions(core, time.Minute, 1, 0)
	}))
	s.runner = newScriptRunner(s, o.script)
	s.ctx, s.cancel = context.WithCancel(context.Background())

	s.first = s.newShard("", s.log)
	s.workers.Go(s.first.tend)
	if err := s.first.reconnect(); err != nil {
		s.first.fail(err)
	}
	return s, nil
}

func (s *redisStore) batcherFor(client tag) *batcher { return s.shardFor(client).batcher }

func (s *redisStore) shardFor(client tag) *shard {
	if l := s.link.Load(); l != nil && l.cluster != nil {
		if master, err := l.cluster.MasterForKey(s.ctx, string(client[:])); err == nil {
			return s.shardAt(master.Options().Addr, l)
		}
	}
	return s.first
}

// shardAt returns the shard of a cluster's master, and starts and checks it if it is new.
func (s *redisStore) shardAt(address string, l *link) *shard {
	if sh, ok := s.shards.Load(address); ok {
		return sh.(*shard)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if sh, ok := s.shards.Load(address); ok {
		return sh.(*shard)
	}
	if s.ctx.Err() != nil {
		return s.first
	}
	sh := s.newShard(address, s.log.With(zap.String("shard", address)))
	s.shards.Store(address, sh)
	s.workers.Go(func() {
		sh.check(l)
		sh.tend()
	})
	return sh
}

// adopt puts a new client in service, once it is known which of a cluster's masters
// are up. The old client is closed when its calls are over.
func (s *redisStore) adopt(l *link) {
	masters := s.survey(l)
	if old := s.link.Swap(l); old != nil {
		s.workers.Go(func() {
			sleep(s.ctx, s.options.patience())
			_ = old.Close()
		})
	}
	for address, sh := range s.shards.Range {
		if masters != nil && !slices.Contains(masters, sh.(*shard)) && s.shards.CompareAndDelete(address, sh) {
			sh.(*shard).retire()
		}
	}
}

// survey returns a checked shard for each of a cluster's masters, or nil.
func (s *redisStore) survey(l *link) (masters []*shard) {
	if l.cluster == nil {
		return nil
	}
	var mu sync.Mutex
	_ = l.cluster.ForEachMaster(s.ctx, func(_ context.Context, master *redis.Client) error {
		sh := s.shardAt(master.Options().Addr, l)
		select {
		case <-sh.checked:
		case <-s.ctx.Done():
		}
		mu.Lock()
		defer mu.Unlock()
		masters = append(masters, sh)
		return nil
	})
	return masters
}

// shardsUp counts the shards that are up, and all that are in use.
func (s *redisStore) shardsUp() (up, all int) {
	count := func(sh *shard) {
		if all++; !sh.down.Load() {
			up++
		}
	}
	for _, sh := range s.shards.Range {
		count(sh.(*shard))
	}
	if all == 0 || s.first.down.Load() {
		count(s.first)
	}
	return up, all
}

func (s *redisStore) up() bool {
	up, all := s.shardsUp()
	return up == all
}

func (s *redisStore) close() {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.workers.Wait()
	s.backlog.close()
	if l := s.link.Load(); l != nil {
		_ = l.Close()
	}
}
