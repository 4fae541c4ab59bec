package redisstore

import (
	"context"
	"time"

	"go.uber.org/zap"
)

// pollInterval is the pause between two looks at the log. Polling needs no
// blocking read or subscription, which proxies for Redis may lack.
const pollInterval = 200 * time.Millisecond

// follow keeps the copy current until ctx ends. It calls settled once a start need wait no longer.
func (l *Live) follow(ctx context.Context, settled func()) {
	defer close(l.stopped)
	var first firstCopy
	var log troubles
	for {
		p, err := l.catchUp(ctx)
		if ctx.Err() != nil {
			return
		}
		if l.up.Store(err == nil); err == nil {
			l.noteLoss(ctx)
		}
		if !l.Index().Ready() && first.trusted(time.Now(), p, err) {
			l.Index().SetReady()
			l.log.Info("customers loaded", zap.Int("customers", l.Status().Count))
		}
		log.report(l.log, l.Status(), p, err)
		if l.Index().Ready() || err != nil || p.lost {
			settled()
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pollInterval):
		}
	}
}

// The times that other instances get to say that Redis has lost customers.
const (
	waitIfEmpty     = 2 * pollInterval
	waitAfterOutage = 3 * time.Second // they may have to connect again first
)

// firstCopy decides when an instance may take what Redis holds for all customers.
// Redis cannot tell that it has lost any: only an instance with an older copy can.
type firstCopy struct {
	since time.Time // of the attempts that have caught up
	wait  time.Duration
}

func (f *firstCopy) trusted(now time.Time, p progress, err error) bool {
	if err != nil {
		f.since, f.wait = time.Time{}, waitAfterOutage
		return false
	}
	if f.since.IsZero() {
		f.since = now
	}
	if p.empty {
		f.wait = max(f.wait, waitIfEmpty)
	}
	return !p.lost && now.Sub(f.since) >= f.wait
}

func (l *Live) catchUp(ctx context.Context) (p progress, err error) {
	for err == nil && !p.caughtUp {
		p, err = l.replica.step(ctx, l.lost.Load() > 0)
	}
	return p, err
}

// noteLoss counts what Redis lacks, and lets the other users of Redis know at once when that starts or ends.
func (l *Live) noteLoss(ctx context.Context) {
	now := int64(l.replica.countLost())
	if before := l.lost.Load(); (before > 0) != (now > 0) {
		_, _ = call(ctx, l.replica.conn, "lost", now > 0) // the mark is renewed by each step, and lapses by itself
	}
	l.lost.Store(now)
}
