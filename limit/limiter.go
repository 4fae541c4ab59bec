package limit

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"sluice/internal/redisconn"
	"sluice/limit/internal/asynclog"
	"sluice/limit/internal/batch"
	"sluice/limit/internal/embedded"
	"sluice/limit/internal/owed"
	"sluice/limit/internal/redis"
	"sluice/limit/internal/refusals"
	"sluice/limit/internal/script"
)

// ErrUnavailable is returned when the store cannot answer and nothing may stand in for it.
var ErrUnavailable = batch.ErrUnavailable

// A Limiter decides requests against one store. It is safe for concurrent use.
type Limiter struct {
	clock     func() time.Time
	onFailure OnFailure
	stateFile string
	storeName string
	log       *asynclog.Log

	embedded *embedded.Store
	redis    *redis.Store    // nil without Redis
	ownConn  *redisconn.Conn // nil unless the Limiter opened it
	local    *batch.Store    // the way to the embedded store
	main     *batch.Store    // the way to Redis or, without it, local

	refusals *refusals.Memory
	leases   leases
	refunds  refunds
	unlisted unlisted
	owed     owed.Ledger

	counters              batch.Counters
	remembered, fallbacks atomic.Uint64
	uncountedLogged       uint64

	stop      context.CancelFunc
	workers   sync.WaitGroup
	moveEnded chan struct{} // see startMove
}

// Open starts a Limiter. A Redis that is down is not an error: OnFailure applies
// until it comes up.
func Open(o Options) (*Limiter, error) {
	if o.Log == nil {
		o.Log = zap.NewNop()
	}
	log := asynclog.New(o.Log)
	o.Log = log.Logger
	if o.Clock == nil || o.Redis != nil && o.script == "" {
		o.Clock = time.Now
	}
	l := &Limiter{
		clock: o.Clock, log: log, storeName: "embedded", stateFile: o.StateFile, refusals: refusals.New(),
		embedded: embedded.New(o.Clock, o.Log, o.bounds), leases: leases{held: map[float64]lease{}},
	}
	local := batch.New(batch.Options{Runner: l.embedded, Clock: o.Clock, Counters: &l.counters})
	l.local = &batch.Store{BatcherFor: func(script.Tag) *batch.Batcher { return local }}
	if o.Redis == nil {
		l.main = l.local
	} else if err := l.openRedis(o); err != nil {
		log.Close()
		return nil, err
	}

	ctx, stop := context.WithCancel(context.Background())
	l.stop = stop
	l.every(ctx, leaseTerm/4, l.leases.renew)
	l.every(ctx, 400*time.Millisecond, l.embedded.Tidy)
	if l.redis != nil {
		l.every(ctx, 250*time.Millisecond, l.repay)
		l.every(ctx, 10*time.Second, l.logUncounted)
		l.every(ctx, 250*time.Millisecond, l.listAgain)
		l.moveEnded = l.startMove(ctx)
	}
	return l, nil
}

func (l *Limiter) every(ctx context.Context, interval time.Duration, work func()) {
	l.workers.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
				work()
			}
		}
	})
}

// Prepare readies the Limiter for a new set of limits. It opens the state file
// if a quota needs it, and has the store asked again about remembered refusals.
func (l *Limiter) Prepare(limits []*Limit) error {
	isQuota := func(l *Limit) bool { return l.spec.Algorithm == Quota }
	if l.redis == nil && l.stateFile != "" && slices.ContainsFunc(limits, isQuota) {
		if err := l.embedded.Persist(l.stateFile); err != nil {
			return err
		}
	}
	l.refusals.ForgetRecent()
	return nil
}

// Stats returns the counters.
func (l *Limiter) Stats() Stats {
	s := Stats{
		Store:      l.storeName,
		Up:         true,
		Calls:      l.counters.Batches.Load(),
		Decisions:  l.counters.Jobs.Load(),
		Remembered: l.remembered.Load(),
		Fallbacks:  l.fallbacks.Load(),
	}
	s.Buckets, s.Evictions = l.embedded.Size()
	s.Unsaved = l.embedded.Unsaved()
	if l.redis != nil {
		up, all := l.redis.ShardsUp()
		s.Up, s.Failures = up == all, l.redis.Outages()
		s.OnFailure, s.Shards, s.ShardsDown = l.onFailure.String(), all, all-up
		s.Uncounted = l.owed.Uncounted()
	}
	return s
}

// Close saves what is unsaved and frees the store. Decisions made after it fail.
func (l *Limiter) Close() error {
	defer l.log.Close()
	l.stop()
	l.workers.Wait()
	if l.redis != nil {
		l.listAgain()
		l.closeRedis()
	}
	l.local.BatcherFor(script.Tag{}).Close()
	return l.embedded.Close()
}
