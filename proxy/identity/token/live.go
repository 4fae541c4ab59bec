package token

import (
	"context"
	"sync/atomic"

	"go.uber.org/zap"
)

// Live carries the fetched keys, the cache and the counts of a server from one
// config to the next. Its zero value has no config. Adopt and Close must not overlap.
type Live struct{ current atomic.Pointer[Verifier] }

// Adopt takes a config, if apply can put it in force with the given Verifier. Both are nil for no tokens.
func (l *Live) Adopt(c *Config, log *zap.Logger, apply func(*Verifier) error) error {
	old := l.current.Load()
	next := successor(old, c, log)
	if err := apply(next); err != nil {
		next.stopUnlessShared(old)
		return err
	}
	l.current.Store(next)
	old.stopUnlessShared(next)
	return nil
}

// successor returns a Verifier for c that keeps all of old which still holds.
func successor(old *Verifier, c *Config, log *zap.Logger) *Verifier {
	if c == nil {
		return nil
	}
	next := NewVerifier(c)
	if old != nil {
		next.throttle, next.counts = old.throttle, old.counts
		if c.readsLike(old.config) {
			next.cache = old.cache
		}
	}
	switch {
	case c.URL == "":
	case old != nil && old.config.URL == c.URL:
		next.provider = old.provider
	default:
		next.provider = startProvider(func(ctx context.Context) (*KeySet, error) { return Fetch(ctx, c.URL) }, log)
	}
	return next
}

func (v *Verifier) stopUnlessShared(other *Verifier) {
	if v != nil && (other == nil || other.provider != v.provider) {
		v.provider.stop()
	}
}

// Close stops fetching keys.
func (l *Live) Close() { l.current.Load().stopUnlessShared(nil) }

// Stats are the figures of a server's tokens.
type Stats struct {
	Keys        int
	ProviderUp  bool
	Results     [Results]uint64 // a valid token counts only when its signature is checked
	UnknownPlan uint64          // valid tokens whose plan claim names no plan
}

// Stats reports false if the config takes no tokens.
func (l *Live) Stats() (s Stats, ok bool) {
	v := l.current.Load()
	if v == nil {
		return s, false
	}
	s = Stats{Keys: v.provider.keys.Load().Len(), ProviderUp: v.provider.up(), UnknownPlan: v.counts.unknownPlan.Load()}
	for i := range s.Results {
		s.Results[i] = v.counts.results[i].Load()
	}
	return s, true
}
