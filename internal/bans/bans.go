// Package bans notices the bans that this instance's requests meet, logs each once,
// and lists them. The bans themselves are the limiter's.
package bans

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"sluice/internal/logging"
	"sluice/limit"
	"sluice/proxy"
	"sluice/proxy/policy"
)

const (
	maxTracked = 10_000
	maxListed  = 100
	// sameBan is how far two estimates of one ban's end may differ.
	sameBan = time.Second
)

// A Ban keeps one client out of one limit.
type Ban struct {
	Client string    `json:"client"` // as logs show it
	Limit  string    `json:"limit"`
	Route  string    `json:"route,omitzero"` // for a limit whose per includes route
	Since  time.Time `json:"since"`          // when this instance first met it
	Until  time.Time `json:"until"`

	charge limit.Charge
}

// A Summary is the newest bans, and how many there are.
type Summary struct {
	Count  int   `json:"count"`
	Latest []Ban `json:"latest"`
}

type bucket struct{ limit, scope, client string }

func bucketOf(c limit.Charge) bucket { return bucket{c.Limit.Name(), c.Scope, c.Client} }

// A Tracker is a proxy.Observer.
type Tracker struct {
	limiter  *limit.Limiter
	log      *zap.Logger
	lines    *logging.Cap
	suspects chan limit.Charge // buckets whose state the limiter is to be asked for

	mu          sync.RWMutex
	bans        map[bucket]Ban
	lastChecked time.Time
}

// Track returns a Tracker that works until ctx ends.
func Track(ctx context.Context, limiter *limit.Limiter, log *zap.Logger) *Tracker {
	t := &Tracker{
		limiter: limiter, log: log, lines: logging.NewCap(log, 20, time.Second, "more bans were not logged"),
		suspects: make(chan limit.Charge, 10*maxListed), bans: map[bucket]Ban{},
	}
	go t.checkSuspects(ctx)
	return t
}

// Observe notes the bans that refused a request, and those that its response may have started.
func (t *Tracker) Observe(e *proxy.Event) {
	for i := range e.Match.Charges {
		switch c := &e.Match.Charges[i]; {
		case c.Rule.Shadow:
		case c.State.Banned:
			t.note(c.Charge, c.State.Reset, e.Request.Time)
		case mayHaveBanned(c):
			t.suspect(c.Charge)
		}
	}
}

// mayHaveBanned reports whether a response has used up a limit that bans by responses.
func mayHaveBanned(c *policy.Charge) bool {
	return len(c.Rule.RefundOn)+len(c.Rule.CountOn) > 0 && c.Units > 0 && c.State.Remaining <= c.Units && c.Limit.Spec().Ban > 0
}

// note records a ban that had so long left at some moment after asked, unless it is known.
func (t *Tracker) note(c limit.Charge, left time.Duration, asked time.Time) {
	name := bucketOf(c)
	isKnown := func() bool {
		known, ok := t.bans[name]
		return ok && asked.Before(known.Until) && asked.Add(left).Before(known.Until.Add(sameBan))
	}
	t.mu.RLock()
	known := isKnown()
	t.mu.RUnlock()
	if known {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if isKnown() {
		return
	}
	now := time.Now()
	t.makeRoom()
	t.bans[name] = Ban{Client: c.Client, Limit: name.limit, Route: c.Scope, Since: now, Until: now.Add(left), charge: c}
	if t.lines.Allow() {
		t.log.Info("client banned", zap.String("client", c.Client), zap.String("limit", name.limit), zap.Duration("for", left.Round(time.Second)))
	}
}

// makeRoom drops, from a full list, the ban that ends first among a few.
func (t *Tracker) makeRoom() {
	if len(t.bans) < maxTracked {
		return
	}
	var sample []Ban
	for _, ban := range t.bans {
		if sample = append(sample, ban); len(sample) == 8 {
			break
		}
	}
	delete(t.bans, bucketOf(slices.MinFunc(sample, func(a, b Ban) int { return a.Until.Compare(b.Until) }).charge))
}

// Forget drops the ban of a bucket that has been reset.
func (t *Tracker) Forget(c limit.Charge) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.bans, bucketOf(c))
}

// All returns the bans in force, newest first.
func (t *Tracker) All() []Ban {
	now := time.Now()
	t.mu.Lock()
	maps.DeleteFunc(t.bans, func(_ bucket, ban Ban) bool { return !now.Before(ban.Until) })
	all := slices.AppendSeq([]Ban{}, maps.Values(t.bans))
	t.mu.Unlock()
	slices.SortFunc(all, func(a, b Ban) int { return b.Since.Compare(a.Since) })
	return all
}

// Summary lists the newest bans. It also has them checked, once a second at most,
// so that one which was reset on another instance is gone from the next answer.
func (t *Tracker) Summary() Summary {
	all := t.All()
	latest := all[:min(len(all), maxListed)]
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.lastChecked) >= time.Second {
		t.lastChecked = time.Now()
		for _, ban := range latest {
			t.suspect(ban.charge)
		}
	}
	return Summary{len(all), latest}
}
