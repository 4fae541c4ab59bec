// Package passes keeps the secrets that sign the challenge's passes, so that every
// instance honours every other's and a restart voids none.
package passes

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"sluice/internal/synced"
	"sluice/proxy/challenge"
)

// maxSecrets bounds the work of checking a forged pass. A secret is added only by
// an instance that cannot reach Redis at its start, or finds it empty.
const maxSecrets = 32

// A secret is one item of the stored list. The oldest signs, and all are honoured.
type secret struct {
	Value string `json:"value"`
	Made  int64  `json:"made"` // in Unix microseconds
}

type secrets struct {
	apply func(secrets ...[]byte) error
	log   *zap.Logger

	mu    sync.Mutex
	fresh secret   // this instance's, which is used only if no other can be found
	known []secret // those in force, oldest first
}

// Share passes the secrets to apply: once before it returns, and again whenever they
// change until ctx ends. If the store does not answer, this instance starts with a
// secret of its own, which the others come to honour too.
func Share(ctx context.Context, store synced.Store, apply func(secrets ...[]byte) error, log *zap.Logger) {
	s := &secrets{apply: apply, log: log, fresh: secret{string(challenge.NewSecret()), time.Now().UnixMicro()}}
	_ = synced.Start(ctx, store, s.merge, log).Sync() // the Syncer logs a failure, and keeps trying

	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.known) == 0 {
		s.use([]secret{s.fresh})
	}
}

func (s *secrets) merge(stored []secret) []secret {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := union(stored, s.known)
	if len(all) == 0 {
		return []secret{s.fresh} // it is used once it is read back, as another instance may be quicker
	}
	if s.use(all); slices.Equal(all, stored) {
		return nil
	}
	return all
}

func (s *secrets) use(all []secret) {
	if slices.Equal(all, s.known) {
		return
	}
	values := make([][]byte, len(all))
	for i := range all {
		values[i] = []byte(all[i].Value)
	}
	if err := s.apply(values...); err != nil {
		s.log.Error("the stored secrets of the passes cannot be used", zap.Error(err))
		return
	}
	s.known = all
}

// union keeps the oldest secret and as many of the newest as fit.
func union(a, b []secret) []secret {
	all := slices.Concat(a, b)
	slices.SortFunc(all, func(x, y secret) int { return cmp.Or(cmp.Compare(x.Made, y.Made), cmp.Compare(x.Value, y.Value)) })
	if all = slices.Compact(all); len(all) > maxSecrets {
		all = slices.Delete(all, 1, 1+len(all)-maxSecrets)
	}
	return all
}
