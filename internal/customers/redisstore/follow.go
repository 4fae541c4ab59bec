package redisstore

import (
	"context"
	"time"

	"go.uber.org/zap"
)

const (
	// pollInterval is the pause between two looks at the log. Polling needs no
	// blocking read or subscription, which proxies for Redis may lack.
	pollInterval = 200 * time.Millisecond
	// reminderInterval is how often a trouble that lasts is logged again.
	reminderInterval = time.Minute
)

// follow keeps the copy current until ctx ends. It calls tried after each attempt to catch up.
func (l *Live) follow(ctx context.Context, tried func()) {
	defer close(l.stopped)
	var down, lost, waiting, withoutPlan trouble
	for {
		p, err := l.catchUp(ctx)
		if ctx.Err() != nil {
			return
		}
		l.up.Store(err == nil)
		if err == nil {
			l.noteLoss(ctx)
			if !p.lost && !l.Index().Ready() {
				l.Index().SetReady()
				l.log.Info("customers loaded", zap.Int("customers", l.Status().Count))
			}
		}
		s := l.Status()
		down.report(l.log, err != nil, describeOutage(s.Ready), "customers are followed in Redis again", zap.Error(err))
		lost.report(l.log, s.Lost > 0, `Redis has lost customers; this instance serves its own copy: run "sluice customers restore" before it stops`,
			"Redis has all customers again", zap.Int("lost", s.Lost))
		waiting.report(l.log, !s.Ready && p.lost, `Redis has lost customers that another instance has; keys get 503 here until "sluice customers restore" is run there`, "")
		withoutPlan.report(l.log, s.WithoutPlan > 0, "some customers have a plan that the config lacks, and get 503: define it, or give them another",
			"every customer has a plan again", zap.Int("customers", s.WithoutPlan))
		tried()
		select {
		case <-ctx.Done():
			return
		case <-time.After(pollInterval):
		}
	}
}

func describeOutage(ready bool) string {
	if ready {
		return "cannot follow the customers in Redis; this instance serves its own copy"
	}
	return "cannot read the customers from Redis; keys get 503 until it can"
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

// A trouble is logged when it starts, every reminderInterval while it lasts, and when it ends.
type trouble struct{ logged time.Time }

func (t *trouble) report(log *zap.Logger, present bool, message, ended string, fields ...zap.Field) {
	switch {
	case present && time.Since(t.logged) >= reminderInterval:
		t.logged = time.Now()
		log.Error(message, fields...)
	case !present && !t.logged.IsZero():
		if t.logged = (time.Time{}); ended != "" {
			log.Info(ended)
		}
	}
}
