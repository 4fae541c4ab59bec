package token

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
)

const (
	refreshEvery = 5 * time.Minute
	fetchPause   = 5 * time.Second // the least time between two fetches
	fetchWait    = 2 * time.Second // how long into a fetch the tokens that need it still wait
)

// A provider holds the current keys. They stay as they are unless follow runs.
type provider struct {
	keys    atomic.Pointer[KeySet]
	failing atomic.Bool // the last fetch failed
	overdue atomic.Bool // the running fetch has taken longer than fetchWait
	// asked is when the last fetch that gave keys began. It is nil for keys that are not fetched.
	asked atomic.Pointer[time.Time]

	wanted chan struct{} // asks for an early fetch
	// fetched is closed once the next fetch has ended or taken fetchWait, and stays
	// so through the pause after it. It is nil for keys that are not fetched.
	fetched atomic.Pointer[chan struct{}]
	stop    context.CancelFunc
}

type fetchFunc func(context.Context) (*KeySet, error)

func fixedProvider(keys *KeySet) *provider {
	p := &provider{stop: func() {}}
	p.keys.Store(keys)
	return p
}

// startProvider keeps the keys up to date until its stop is called.
func startProvider(fetch fetchFunc, log *zap.Logger) *provider {
	ctx, stop := context.WithCancel(context.Background())
	p := &provider{wanted: make(chan struct{}, 1), stop: stop}
	go p.follow(ctx, fetch, p.expectFetch(), log)
	return p
}

// expectFetch makes callers of awaitFetch wait until release is called.
func (p *provider) expectFetch() (release func()) {
	fetched := make(chan struct{})
	p.fetched.Store(&fetched)
	return sync.OnceFunc(func() { close(fetched) })
}

func (p *provider) follow(ctx context.Context, fetch fetchFunc, release func(), log *zap.Logger) {
	defer func() { release() }()
	for ctx.Err() == nil {
		p.refresh(ctx, fetch, release, log)
		sleep(ctx, fetchPause, nil)
		if release = p.expectFetch(); !p.failing.Load() {
			sleep(ctx, refreshEvery-fetchPause, p.wanted)
		}
	}
}

// refresh fetches the keys once. It calls release when it has, or after fetchWait.
func (p *provider) refresh(ctx context.Context, fetch fetchFunc, release func(), log *zap.Logger) {
	defer release()
	done := make(chan struct{})
	go func() {
		defer close(done)
		asked := time.Now()
		if keys, err := fetch(ctx); ctx.Err() == nil {
			p.record(keys, asked, err, log)
		}
	}()
	select {
	case <-done:
	case <-time.After(fetchWait):
		p.overdue.Store(true)
		release()
		<-done
		p.overdue.Store(false)
	}
}

func sleep(ctx context.Context, d time.Duration, wake <-chan struct{}) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	case <-wake:
	}
}

// record takes the outcome of a fetch, and logs it if it differs from the last.
func (p *provider) record(keys *KeySet, asked time.Time, err error, log *zap.Logger) {
	if err != nil {
		if !p.failing.Swap(true) {
			log.Error("cannot fetch api_keys.jwt.jwks; tokens of keys that are not known yet get 503", zap.Error(err))
		}
		return
	}
	old := p.keys.Swap(keys)
	p.asked.Store(&asked) // after the keys, so that a reader of both never takes old keys for new
	if p.failing.Swap(false) || old == nil || old.Len() != keys.Len() {
		log.Info("fetched api_keys.jwt.jwks", zap.Int("keys", keys.Len()))
	}
}

// requestFetch asks for a fetch as soon as the pause allows, and does not wait.
func (p *provider) requestFetch() {
	select {
	case p.wanted <- struct{}{}:
	default:
	}
}

// awaitFetch asks for a fetch, and waits briefly if one can run now. It returns the
// result for a token, issued at that time, whose key is still unknown afterwards.
func (p *provider) awaitFetch(issued time.Time) Result {
	arrived := time.Now()
	if fetched := p.fetched.Load(); fetched != nil {
		p.requestFetch()
		<-*fetched
	}
	switch asked := p.asked.Load(); {
	case !p.up() || p.overdue.Load():
		return ProviderDown
	case asked != nil && asked.Before(arrived) && asked.Before(issued):
		return NewerThanKeys
	}
	return UnknownKey
}

func (p *provider) up() bool { return p.keys.Load() != nil && !p.failing.Load() }
