package thresholds

import (
	"maps"
	"slices"
	"strings"
	"time"

	"sluice/limit"
)

const (
	checkInterval = time.Second
	// checks gives the limiter time to hand Redis the units that it missed.
	checks = 10
)

// An uncheckedUse stands for requests that were admitted without Redis, and so without the fleet's count.
type uncheckedUse struct {
	percents   []int64
	quota      *limit.Limit
	since      time.Time
	checksLeft int
}

// clone lets go of the memory that the client's name is a part of.
func (b bucket) clone() bucket { return bucket{strings.Clone(b.client), b.limit, b.route} }

func (w *Watcher) checkLater(b bucket, percents []int64, quota *limit.Limit, at time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if earlier, ok := w.unchecked[b]; ok {
		at = earlier.since
	}
	w.unchecked[b.clone()] = uncheckedUse{percents, quota, at, checks}
}

// checkAgain finds the thresholds that were reached in an outage, also for customers who send nothing after it.
func (w *Watcher) checkAgain() {
	w.mu.RLock()
	unchecked := maps.Clone(w.unchecked)
	w.mu.RUnlock()
	if len(unchecked) == 0 || !w.limiter.Stats().Up {
		return
	}
	for buckets := range slices.Chunk(slices.Collect(maps.Keys(unchecked)), savedAtOnce) {
		accounts := make([]limit.Account, len(buckets))
		for i, b := range buckets {
			accounts[i] = limit.Account{Client: b.client, Name: b.limit, Scope: b.route, Limit: unchecked[b].quota}
		}
		histories, err := w.limiter.History(accounts, time.Unix(0, 0), time.Time{})
		if err != nil {
			return
		}
		for i, b := range buckets {
			for _, u := range histories[i] {
				if u.End.After(unchecked[b].since) {
					w.compare(b, unchecked[b].percents, u)
				}
			}
			w.countCheck(b)
		}
	}
}

func (w *Watcher) countCheck(b bucket) {
	w.mu.Lock()
	defer w.mu.Unlock()
	use := w.unchecked[b]
	if use.checksLeft--; use.checksLeft > 0 {
		w.unchecked[b] = use
	} else {
		delete(w.unchecked, b)
	}
}
