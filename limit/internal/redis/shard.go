package redis

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"sluice/internal/redisconn"
	"sluice/limit/internal/batch"
)

const (
	// poolSize leaves room for the batches in flight, as many that were given up on, and a probe.
	poolSize = 2*batch.MaxInFlight + 1
	// The pause before each probe doubles from the first to the last.
	firstProbePause = 100 * time.Millisecond
	lastProbePause  = time.Second
	// flapWindow is the time after a recovery in which a shard that fails again starts
	// at the last pause, so that one on the edge does not flap quickly.
	flapWindow = 10 * time.Second
	// idleTime is how often a master that gets no decisions is probed.
	idleTime = time.Second
	// routingInterval is how often routing is checked again, since a proxy can be given more shards.
	routingInterval = 30 * time.Second
)

// A shard is one master, and the batcher that feeds it.
type shard struct {
	*batch.Batcher
	store   *Store
	address string // in a cluster
	outage  outage
	failed  chan struct{}             // holds one: there is no second failure before a recovery
	checked chan struct{}             // closed after check
	warned  atomic.Pointer[string]    // the eviction policy at the last probe
	gaveUp  atomic.Pointer[time.Time] // when a request last gave up on a slot's migration

	reconnecting sync.Mutex // a failover and a recovery may both want a new client

	ctx    context.Context
	cancel context.CancelFunc
}

func (s *Store) newShard(address string, log *zap.Logger) *shard {
	sh := &shard{
		store: s, address: address, outage: outage{store: s, log: log},
		failed: make(chan struct{}, 1), checked: make(chan struct{}),
	}
	sh.ctx, sh.cancel = context.WithCancel(s.ctx)
	sh.Batcher = batch.New(batch.Options{
		Runner: s.runner, Prefix: s.conn.Prefix(), Clock: s.config.Clock, Counters: s.config.Counters,
		BySlot: s.options.Mode.Sharded(), Timeout: s.options.Timeout, PendingWork: s.pending,
		OnFailure: func(cause error) {
			sh.outage.note(cause)
			sh.failed <- struct{}{}
		},
	})
	return sh
}

// check probes a cluster's master that is new, so that no request has to find out that it is down.
func (sh *shard) check(client *redisconn.Client) {
	defer close(sh.checked)
	sh.failIfDown(sh.probe(client))
}

// awaitFailure watches the master until the shard fails, and reports false if it ends first.
func (sh *shard) awaitFailure() bool {
	idle, routing := time.NewTicker(idleTime), time.NewTicker(routingInterval)
	defer idle.Stop()
	defer routing.Stop()
	for {
		select {
		case <-sh.ctx.Done():
			return false
		case <-sh.failed:
			return true
		case <-routing.C:
			sh.heartbeat(true)
		case <-idle.C:
			if sh.Idle(idleTime) {
				sh.heartbeat(false)
			}
		}
	}
}

// recoverFromFailures brings the shard back after each failure, and closes it when its context ends.
func (sh *shard) recoverFromFailures() {
	defer sh.Close()
	var recovered time.Time
	for sh.awaitFailure() {
		pause := firstProbePause
		if time.Since(recovered) < flapWindow {
			pause = lastProbePause
		}
		for sleep(sh.ctx, pause) {
			err := sh.reconnect()
			if err == nil {
				sh.outage.end(sh.MarkUp)
				break
			}
			sh.outage.note(err)
			pause = min(2*pause, lastProbePause)
		}
		recovered = time.Now()
	}
}

// reconnect probes through a new client, and puts that in service if it works.
func (sh *shard) reconnect() error {
	s := sh.store
	sh.reconnecting.Lock()
	defer sh.reconnecting.Unlock()
	old := s.conn.Decisions()
	if old != nil && old.Cluster != nil {
		old.Cluster.ReloadState(sh.ctx) // while this master is down, no redirect tells of a slot that has left it
	}
	var masters []*shard
	err := s.conn.Reconnect(sh.ctx, poolSize, func(client *redisconn.Client) error {
		err := sh.probe(client)
		if err == nil {
			masters = s.checkMasters(client)
		}
		return err
	})
	if err == nil {
		s.retireOthers(masters)
		s.reportMaster(old, s.conn.Decisions())
	}
	return err
}

// retire ends a shard that has no slots left, after the requests that are on their way to it.
func (sh *shard) retire() {
	sh.outage.close()
	time.AfterFunc(sh.store.options.SocketTimeout(), sh.cancel)
}

// sleep reports whether the time passed before the context ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
