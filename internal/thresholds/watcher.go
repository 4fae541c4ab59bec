// Package thresholds makes a webhook event when a customer's use of a quota reaches a
// share in its warn_at. Every instance compares the store's count with the shares, and
// the outbox drops what it has had before. So an instance that dies between a request
// and its event loses nothing: the customer's next request finds the share reached too.
package thresholds

import (
	"context"
	"maps"
	"sync"
	"time"

	"sluice/internal/webhook"
	"sluice/limit"
	"sluice/proxy"
)

const (
	saveInterval = 250 * time.Millisecond
	saveTimeout  = 2 * time.Second
	savedAtOnce  = 256
	// maxUnsaved bounds the events that wait for the outbox. Later requests find the others again.
	maxUnsaved = 100_000
)

// A Watcher is the proxy.Observer that finds reached thresholds. It makes no request wait for a store.
type Watcher struct {
	limiter *limit.Limiter
	outbox  webhook.Outbox

	mu        sync.RWMutex
	reached   map[threshold]bool
	unsaved   []webhook.Event
	unchecked map[bucket]uncheckedUse
}

// NewWatcher returns a Watcher whose events reach the outbox while Run runs.
func NewWatcher(limiter *limit.Limiter, outbox webhook.Outbox) *Watcher {
	return &Watcher{limiter: limiter, outbox: outbox, reached: map[threshold]bool{}, unchecked: map[bucket]uncheckedUse{}}
}

// Observe looks at the counts after they are settled, so a request that was refunded reaches nothing.
func (w *Watcher) Observe(e *proxy.Event) {
	for i := range e.Match.Charges {
		c := &e.Match.Charges[i]
		if len(c.Rule.WarnAt) == 0 || !c.Metered || c.Limit.Unlimited() {
			continue
		}
		b := bucket{c.Client, c.Rule.Name, c.Scope}
		if u, known := e.Usage(i); known {
			w.compare(b, c.Rule.WarnAt, u)
		} else if c.Units > 0 {
			w.checkLater(b, c.Rule.WarnAt, c.Limit, e.Request.Time)
		}
	}
}

func (w *Watcher) compare(b bucket, percents []int64, u limit.Usage) {
	for _, percent := range percents {
		if u.Unlimited || u.Used*100 < u.Allowed*percent {
			return
		}
		t := threshold{b, u.Start.Unix(), u.End.Unix(), percent}
		w.mu.RLock()
		known := w.reached[t]
		w.mu.RUnlock()
		if !known {
			w.add(t, u)
		}
	}
}

func (w *Watcher) add(t threshold, u limit.Usage) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.reached[t] && len(w.unsaved) < maxUnsaved {
		t.bucket = t.clone()
		w.reached[t], w.unsaved = true, append(w.unsaved, t.event(u, time.Now()))
	}
}

// Run moves events to the outbox until ctx ends, and once more then. It returns how many are left.
func (w *Watcher) Run(ctx context.Context) (unsaved int) {
	saving, checking, pruning := time.Tick(saveInterval), time.Tick(checkInterval), time.Tick(time.Minute)
	for {
		select {
		case <-saving:
			w.save()
		case <-checking:
			w.checkAgain()
		case now := <-pruning:
			w.mu.Lock()
			maps.DeleteFunc(w.reached, func(t threshold, _ bool) bool { return t.end < now.Unix() })
			w.mu.Unlock()
		case <-ctx.Done():
			w.checkAgain()
			return w.save()
		}
	}
}

// save returns the number of events that the outbox has not taken. The sender logs its failures.
func (w *Watcher) save() int {
	ctx, cancel := context.WithTimeout(context.Background(), saveTimeout)
	defer cancel()
	for {
		w.mu.RLock()
		events := w.unsaved
		w.mu.RUnlock()
		n := min(len(events), savedAtOnce)
		if n == 0 || w.outbox.Add(ctx, events[:n]) != nil {
			return len(events)
		}
		w.mu.Lock()
		w.unsaved = w.unsaved[n:]
		w.mu.Unlock()
	}
}
