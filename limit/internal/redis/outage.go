package redis

import (
	"sync"

	"go.uber.org/zap"

	"sluice/internal/redisconn"
)

// An outage logs the changes of a shard's state, each once.
type outage struct {
	store *Store
	log   *zap.Logger

	mu     sync.Mutex
	on     bool
	closed bool
	fix    string // the last one that was logged
}

// note reports a failure. Of those that follow the first, it logs only one that
// needs another fix: a Redis that comes back with a new password, say.
func (o *outage) note(cause error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	fix := redisconn.FixFor(cause)
	if o.closed || o.store.ctx.Err() != nil || o.on && (fix == "" || fix == o.fix) {
		return
	}
	fields := []zap.Field{zap.String("on_failure", o.store.config.OnFailure), redisconn.ErrorField(cause)}
	if fix != "" {
		fields = append(fields, zap.String("fix", fix))
	}
	if o.on {
		o.log.Warn("redis still fails", fields...)
	} else {
		o.store.outages.Add(1)
		o.log.Warn("redis is down", fields...)
	}
	o.on, o.fix = true, fix
}

// end reports a recovery, and calls markUp so that the next failure is noted after it.
func (o *outage) end(markUp func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	markUp()
	if o.on {
		o.log.Info("redis is back")
	}
	o.on = false
}

// close reports that the shard's clients have gone to another, and nothing after that.
func (o *outage) close() { o.end(func() { o.closed = true }) }
