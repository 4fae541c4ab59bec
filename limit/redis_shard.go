package limit

import (
	"context"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
)

const (
	// The pause before each probe doubles from the first to the last.
	firstProbePause = 100 * time.Millisecond
	lastProbePause  = time.Second
	// relapse is the time after a recovery in which a shard that fails again starts
	// at the last pause, so that one on the edge does not flap quickly.
	relapse = 10 * time.Second
)

// A shard is one master, and the batcher that feeds it.
type shard struct {
	*batcher
	store   *redisStore
	address string // in a cluster
	outage  outage
	failed  chan struct{}             // holds one: there is no second failure before a recovery
	checked chan struct{}             // closed after check
	warned  atomic.Pointer[string]    // the eviction policy at the last probe
	stalled atomic.Pointer[time.Time] // when a request last gave up on a slot's migration

	life context.Context
	end  context.CancelFunc
}

func (s *redisStore) newShard(address string, log *zap.Logger) *shard {
	sh := &shard{
		store: s, address: address, outage: outage{store: s, log: log},
		failed: make(chan struct{}, 1), checked: make(chan struct{}),
	}
	sh.life, sh.end = context.WithCancel(s.ctx)
	sh.batcher = newBatcher(batcherOptions{
		runner: s.runner, prefix: s.options.Prefix + ":", clock: s.clock, counters: s.counters,
		bySlot: s.options.Mode == Cluster, timeout: s.options.Timeout, backlog: s.backlog,
		onFailure: func(cause error) {
			sh.outage.note(cause)
			sh.failed <- struct{}{}
		},
	})
	return sh
}

// check probes a cluster's master that is new, so that no request has to find out that it is down.
func (sh *shard) check(l *link) {
	defer close(sh.checked)
	if err := sh.probe(l); err != nil && !slotMoving(err) {
		sh.fail(err)
	}
}

// tend brings the shard back after each failure, and closes it when its life ends.
func (sh *shard) tend() {
	defer sh.close()
	var recovered time.Time
	for {
		select {
		case <-sh.life.Done():
			return
		case <-sh.failed:
		}
		pause := firstProbePause
		if time.Since(recovered) < relapse {
			pause = lastProbePause
		}
		for sleep(sh.life, pause) {
			err := sh.reconnect()
			if err == nil {
				break
			}
			sh.outage.note(err)
			pause = min(2*pause, lastProbePause)
		}
		recovered = time.Now()
	}
}

// reconnect probes through a new client, and puts that in service if it works. The
// old one may hold dead connections or an old layout, may be stuck on a hung
// sentinel, and stops dialling for a while after errors.
func (sh *shard) reconnect() error {
	s := sh.store
	if old := s.link.Load(); old != nil && old.cluster != nil {
		old.cluster.ReloadState(sh.life) // no request reaches this master to hear that a slot has left it
	}
	l, err := s.connector.connect(sh.life)
	if err != nil {
		return err
	}
	if err := sh.probe(l); err != nil {
		_ = l.Close()
		return err
	}
	s.adopt(l)
	sh.outage.end(sh.revive)
	return nil
}

// retire ends a shard that has no slots left, after the requests that are on their way to it.
func (sh *shard) retire() {
	sh.outage.close()
	time.AfterFunc(sh.store.options.patience(), sh.end)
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
