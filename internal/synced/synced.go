// Package synced keeps a small state the same in memory and in a store: a Redis key
// that all instances share, or a file. Each instance merges the stored copy into its
// own and writes back what that copy lacks. So no change is lost to a concurrent one,
// and a store that comes back empty is filled again.
package synced

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"sluice/internal/redisconn"
)

const (
	pollInterval  = 250 * time.Millisecond
	retryInterval = 500 * time.Millisecond
	// timeout bounds one round with the store, and a caller's wait for it.
	timeout = 2 * time.Second
)

var errNoAnswer = errors.New("no answer in time")

// A Merge takes the stored items into its state. If they lack anything, it returns the
// items to store in their place, and otherwise nil. It must prefer the same items on every instance.
type Merge[Item any] func(stored []Item) (next []Item)

// A Syncer runs a Merge whenever the store changes or Sync is called.
type Syncer struct {
	store    Store
	merge    func(stored []byte) (next []byte, err error)
	log      *zap.Logger
	requests chan chan error
	missed   atomic.Bool // a Sync gave up before its round began

	// Only the goroutine of Start uses these.
	version string // of the store when it was last merged
	failure error  // of the last round
}

// Start keeps the items in the store, as JSON, until ctx ends. Call Sync to load them.
func Start[Item any](ctx context.Context, store Store, merge Merge[Item], log *zap.Logger) *Syncer {
	s := &Syncer{store: store, log: log, requests: make(chan chan error)}
	s.merge = func(text []byte) ([]byte, error) {
		var stored []Item
		if len(text) > 0 && json.Unmarshal(text, &stored) != nil {
			return nil, errDamaged
		}
		if next := merge(stored); next != nil {
			return json.Marshal(next)
		}
		return nil, nil
	}
	go s.run(ctx)
	return s
}

// Sync merges now, and returns nil once the store has all that this instance has. It waits
// two seconds at most. After an error the Syncer keeps trying.
func (s *Syncer) Sync() error {
	result, expired := make(chan error, 1), time.After(timeout)
	select {
	case s.requests <- result:
		select {
		case err := <-result:
			return s.describe(err)
		case <-expired:
		}
	case <-expired:
		s.missed.Store(true)
	}
	return s.describe(errNoAnswer)
}

func (s *Syncer) describe(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %s", s.store, redisconn.SafeText(err))
}

func (s *Syncer) run(ctx context.Context) {
	for {
		var result chan error
		var next <-chan time.Time
		if s.failure != nil {
			next = time.After(retryInterval)
		} else if s.store.Shared() || s.missed.Load() {
			next = time.After(pollInterval)
		}
		select {
		case <-ctx.Done():
			return
		case result = <-s.requests:
		case <-next:
		}
		err := s.round(ctx, s.missed.Swap(false) || result != nil || s.failure != nil)
		if ctx.Err() == nil {
			s.note(err)
		}
		if result != nil {
			result <- err
		}
	}
}

// round merges until the store lacks nothing. Unless forced, it does so only if the store has changed.
func (s *Syncer) round(ctx context.Context, force bool) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if !force {
		if version, err := s.store.Version(ctx); err != nil || version == s.version {
			return err
		}
	}
	for ctx.Err() == nil {
		stored, version, err := s.store.Read(ctx)
		if err != nil {
			return err
		}
		next, err := s.merge(stored)
		if next == nil {
			s.version = version
			return err
		}
		if err := s.store.Replace(ctx, version, next); err != nil {
			return err
		}
	}
	return errNoAnswer
}

// note logs the first of a run of failures, unless it is an outage of Redis, which the limiter logs.
func (s *Syncer) note(err error) {
	lasting := func(err error) bool {
		return err != nil && (!s.store.Shared() || errors.Is(err, errDamaged) || redisconn.FixFor(err) != "")
	}
	if lasting(err) && !lasting(s.failure) {
		s.log.Warn("cannot save; changes last only as long as this process", zap.Error(s.describe(err)))
	}
	s.failure = err
}
