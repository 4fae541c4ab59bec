package redisstore

import (
	"context"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"sluice/internal/customers"
	"sluice/internal/redisconn"
)

// A Live is a serving process's copy of the customers in Redis. It implements customers.Live.
type Live struct {
	replica *replica
	log     *zap.Logger
	plans   atomic.Pointer[customers.Plans]
	up      atomic.Bool
	lost    atomic.Int64

	stop    context.CancelFunc
	stopped chan struct{}
}

// firstCopyWait is how long a start waits for its copy, so that a small set of customers meets no 503.
const firstCopyWait = time.Second

// Follow starts to keep a copy. It returns once it has one, Redis has failed, or a second has passed.
func Follow(conn *redisconn.Conn, plans customers.Plans, log *zap.Logger) *Live {
	ctx, stop := context.WithCancel(context.Background())
	l := &Live{replica: newReplica(conn), log: log, stop: stop, stopped: make(chan struct{})}
	l.SetPlans(plans)
	waiting, settled := context.WithTimeout(ctx, firstCopyWait)
	go l.follow(ctx, settled)
	<-waiting.Done()
	return l
}

// Close stops following Redis.
func (l *Live) Close() {
	l.stop()
	<-l.stopped
}

// Index returns the copy, which is always the same one.
func (l *Live) Index() *customers.Index { return l.replica.index }

// Plans returns the plans in force.
func (l *Live) Plans() customers.Plans { return *l.plans.Load() }

// SetPlans takes the plans of a reload.
func (l *Live) SetPlans(plans customers.Plans) { l.plans.Store(&plans) }

// Status returns the copy's state.
func (l *Live) Status() customers.Status {
	s := customers.StatusOf("redis", l.Index(), l.Plans())
	s.Up, s.Lost = l.up.Load(), int(l.lost.Load())
	return s
}

// Update starts from the copy's record where Redis has lost that, and so writes it back.
func (l *Live) Update(ctx context.Context, id string, change customers.Change) error {
	if !l.Index().Ready() {
		return customers.ErrNotReady
	}
	stored, err := update(ctx, l.replica.conn, id, change, func(got reply) (entry, error) {
		if own := l.replica.entry(id); own.version > got.entries[0].version {
			return own, nil
		}
		return got.entries[0], nil
	})
	if err != nil || stored.version == 0 {
		return err
	}
	return l.replica.keepOwn(stored)
}

// Restore writes back what Redis has lost. The records keep their versions, so
// that none replaces a later change, in Redis or in another instance's copy.
func (l *Live) Restore(ctx context.Context) (int, error) {
	entries := l.replica.unconfirmed()
	if len(entries) > 0 {
		l.log.Warn("writing customers back to Redis", zap.Int("customers", len(entries)))
	}
	return len(entries), writeAll(ctx, l.replica.conn, entries)
}
