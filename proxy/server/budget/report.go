package budget

import (
	"sync"
	"time"

	"go.uber.org/zap"
)

const reportInterval = 10 * time.Second

// report logs evictions: the first at once, and then their sum at most once in each
// reportInterval. It writes on a goroutine of its own, so no client waits for the log.
type report struct {
	log *zap.Logger

	mu        sync.Mutex
	unwritten [resourceCount]eviction
	scheduled bool
}

func (r *report) add(e eviction) {
	if e.closed == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	e.closed += r.unwritten[e.resource].closed
	r.unwritten[e.resource] = e
	if !r.scheduled {
		r.scheduled = true
		go r.write()
	}
}

func (r *report) write() {
	r.mu.Lock()
	evictions := r.unwritten
	r.unwritten = [resourceCount]eviction{}
	again := evictions != r.unwritten
	r.scheduled = again
	r.mu.Unlock()
	for _, e := range evictions {
		if e.closed > 0 {
			r.log.Warn("closed connections to stay within the budget", zap.Stringer("resource", e.resource),
				zap.Int64("closed", e.closed), zap.Stringer("heaviest", e.heaviest))
		}
	}
	if again {
		time.AfterFunc(reportInterval, r.write)
	}
}
