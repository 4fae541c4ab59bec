// Package redis is the store that runs the script in Redis. It notices when a master
// fails, probes it until it is back, and logs both.
package redis

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"sluice/internal/redisconn"
	"sluice/limit/internal/batch"
	"sluice/limit/internal/script"
)

// A Config is what a Store needs besides its connection.
type Config struct {
	Source    string // the script; by default scripts.Source
	Clock     func() time.Time
	Counters  *batch.Counters
	Log       *zap.Logger
	OnFailure string // what happens to requests in an outage, for the log
}

// A Store has a shard for each master, so that each fails and recovers alone.
// The shards share one go-redis client.
type Store struct {
	config     Config
	conn       *redisconn.Conn
	options    redisconn.Options
	runner     *scriptRunner
	pending    *batch.PendingWork
	outages    atomic.Uint64
	sampledLog *zap.Logger            // for what may repeat with each request: one line a minute
	marker     atomic.Pointer[string] // see writeMarker

	first  *shard     // the only shard or, until a cluster is found, the one that stands for all
	shards sync.Map   // a cluster master's address to its *shard
	mu     sync.Mutex // guards changes to shards, and cancel

	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup
}

// Open returns once it knows whether Redis is up. The caller closes conn after the Store.
func Open(conn *redisconn.Conn, config Config) (*Store, error) {
	pending, err := batch.NewPendingWork()
	if err != nil {
		return nil, err
	}
	s := &Store{config: config, conn: conn, options: conn.Options(), pending: pending}
	s.sampledLog = s.config.Log.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		return zapcore.NewSamplerWithOptions(core, time.Minute, 1, 0)
	}))
	s.runner = newScriptRunner(s, config.Source)
	s.ctx, s.cancel = context.WithCancel(context.Background())

	s.first = s.newShard("", s.config.Log)
	s.workers.Go(s.first.recoverFromFailures)
	if err := s.Reconnect(); err != nil {
		s.first.Fail(err)
	}
	if s.options.Mode == redisconn.Sentinel {
		s.workers.Go(s.followFailovers)
	}
	return s, nil
}

// Reconnect probes a single Redis, or looks for a cluster, through a new client.
func (s *Store) Reconnect() error { return s.first.reconnect() }

// BatcherFor returns the batcher of the master that holds a client's keys.
func (s *Store) BatcherFor(client script.Tag) *batch.Batcher { return s.shardFor(client).Batcher }

func (s *Store) shardFor(tag script.Tag) *shard {
	if client := s.conn.Decisions(); client != nil && client.Cluster != nil {
		if master, err := client.Cluster.MasterForKey(s.ctx, string(tag[:])); err == nil {
			return s.shardAt(master.Options().Addr, client)
		}
	}
	return s.first
}

// shardAt returns the shard of a cluster's master, and starts and checks it if it is new.
func (s *Store) shardAt(address string, client *redisconn.Client) *shard {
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
	sh := s.newShard(address, s.config.Log.With(zap.String("shard", address)))
	s.shards.Store(address, sh)
	s.workers.Go(func() {
		sh.check(client)
		sh.recoverFromFailures()
	})
	return sh
}

// retireOthers ends the shards that are no longer among a cluster's masters.
func (s *Store) retireOthers(masters []*shard) {
	for address, sh := range s.shards.Range {
		if masters != nil && !slices.Contains(masters, sh.(*shard)) && s.shards.CompareAndDelete(address, sh) {
			sh.(*shard).retire()
		}
	}
}

// checkMasters returns a checked shard for each of a cluster's masters, or nil.
func (s *Store) checkMasters(client *redisconn.Client) (masters []*shard) {
	if client.Cluster == nil {
		return nil
	}
	var mu sync.Mutex
	_ = client.Cluster.ForEachMaster(s.ctx, func(_ context.Context, master *redis.Client) error {
		sh := s.shardAt(master.Options().Addr, client)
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

// ShardsUp counts the shards that are up, and all that are in use.
func (s *Store) ShardsUp() (up, all int) {
	count := func(sh *shard) {
		if all++; !sh.Down() {
			up++
		}
	}
	for _, sh := range s.shards.Range {
		count(sh.(*shard))
	}
	if all == 0 || s.first.Down() {
		count(s.first)
	}
	return up, all
}

// Outages counts the times that a shard went down.
func (s *Store) Outages() uint64 { return s.outages.Load() }

// Close stops the shards and fails the jobs that wait.
func (s *Store) Close() {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.workers.Wait()
	s.pending.Close()
}
