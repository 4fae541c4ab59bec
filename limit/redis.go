package limit

import (
	"go.uber.org/zap"

	"sluice/internal/redisconn"
	"sluice/limit/internal/batch"
	"sluice/limit/internal/redis"
)

// openRedis makes Redis the main store.
func (l *Limiter) openRedis(o Options) (err error) {
	if err := o.Redis.OnFailure.validate(); err != nil {
		return err
	}
	if o.Conn == nil {
		if l.ownConn, err = redisconn.Open(o.Redis.ConnOptions()); err != nil {
			return err
		}
		o.Conn = l.ownConn
	}
	l.redis, err = redis.Open(o.Conn, redis.Config{
		Source: o.script, Clock: o.Clock, Counters: &l.counters, Log: o.Log, OnFailure: o.Redis.OnFailure.String(),
	})
	if err != nil {
		return err
	}
	mode := o.Conn.Options().Mode
	l.main = &batch.Store{BatcherFor: l.redis.BatcherFor, BySlot: mode.Sharded(), Retry: l.redis.Retry}
	l.storeName, l.onFailure = mode.String(), o.Redis.OnFailure
	return nil
}

// isFallback reports whether the store only stands in for Redis.
func (l *Limiter) isFallback(s *batch.Store) bool { return s != l.main }

// repay sends Redis what it missed, as far as it is up.
func (l *Limiter) repay() {
	if up, _ := l.redis.ShardsUp(); up > 0 {
		l.owed.Repay(l.main)
	}
}

// logUncounted reports the units that have gone uncounted since it last did.
func (l *Limiter) logUncounted() {
	if total := l.owed.Uncounted(); total > l.uncountedLogged {
		l.log.Warn("some quota units may be missing from the shared counts", zap.Uint64("units", total-l.uncountedLogged))
		l.uncountedLogged = total
	}
}

func (l *Limiter) closeRedis() {
	l.repay()
	awaitMove(l.moveEnded)
	l.saveOwed()
	l.logUncounted()
	l.redis.Close()
	if l.ownConn != nil {
		l.ownConn.Close()
	}
}
