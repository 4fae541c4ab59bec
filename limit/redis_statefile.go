package limit

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"go.uber.org/zap"

	"sluice/internal/redisconn"
	"sluice/limit/internal/batch"
	"sluice/limit/internal/embedded"
	"sluice/limit/internal/embedded/keyspace"
	"sluice/limit/internal/script"
)

// With Redis, the state file holds only counts that Redis has yet to get: those from before
// Redis was configured, and those that were owed at a shutdown.

const (
	// moveWait bounds the time for which Open waits for the counts to move, and Close for a move to stop.
	moveWait = 10 * time.Second
	// The pause before each further attempt doubles from the first to the last.
	firstMovePause = 100 * time.Millisecond
	lastMovePause  = 30 * time.Second
)

// startMove moves the state file's counts to Redis, now or when that is up. It returns a
// channel that is closed when the work has ended.
func (l *Limiter) startMove(ctx context.Context) (ended chan struct{}) {
	ended, tried := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		if _, err := os.Stat(l.stateFile); err != nil {
			close(tried)
			return
		}
		move := stateMove{Limiter: l}
		done := l.Stats().Up && move.try(ctx)
		if !done { // the fallback must not start from zero meanwhile
			if file, err := l.embedded.Load(l.stateFile); err == nil {
				_ = file.Close()
			}
		}
		close(tried)
		for pause := firstMovePause; !done && ctx.Err() == nil; {
			select {
			case <-ctx.Done():
			case <-time.After(pause):
				if l.Stats().Up {
					done, pause = move.try(ctx), min(2*pause, lastMovePause)
				}
			}
		}
	}()
	awaitMove(tried)
	return ended
}

func awaitMove(step chan struct{}) {
	select {
	case <-step:
	case <-time.After(moveWait):
	}
}

// A stateMove is the attempts to move one file.
type stateMove struct {
	*Limiter
	units  int64
	warned bool
}

// try reports whether nothing is left to move.
func (m *stateMove) try(ctx context.Context) bool {
	keys, err := m.move(ctx)
	switch {
	case err == nil && keys > 0:
		m.log.Info("moved the state file's counts to redis", zap.String("state_file", m.stateFile), zap.Int("keys", keys), zap.Int64("units", m.units))
	case err != nil && !m.warned && ctx.Err() == nil:
		m.warned = true
		m.log.Warn("cannot move the state file's counts to redis; will keep trying", redisconn.ErrorField(err))
	}
	return err == nil
}

// move empties the file only when Redis has all of it.
func (m *stateMove) move(ctx context.Context) (keys int, err error) {
	counts := embedded.New(m.clock, m.log.Logger, embedded.Bounds{})
	file, err := counts.Load(m.stateFile)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	if keys, _ = counts.Size(); keys == 0 {
		return 0, nil
	}
	units, err := m.redis.Import(ctx, counts.Saved)
	if m.units += units; err != nil {
		return 0, err
	}
	return keys, file.Rewrite(slices.Values([]keyspace.Record{}))
}

// saveOwed counts the units that Redis is still owed in the state file, for the next start to move.
func (l *Limiter) saveOwed() {
	ops, units := l.owed.TakeUnits()
	if units == 0 {
		return
	}
	if err := l.addToStateFile(ops); err != nil {
		l.log.Warn("quota spent while redis was down goes uncounted", zap.Int64("units", units), zap.Error(err))
		return
	}
	l.log.Info("quota spent while redis was down is saved for the next start", zap.Int64("units", units), zap.String("state_file", l.stateFile))
}

func (l *Limiter) addToStateFile(ops []script.Op) error {
	if l.stateFile == "" {
		return errors.New("there is no state file")
	}
	counts := embedded.New(l.clock, l.log.Logger, embedded.Bounds{})
	if err := counts.Persist(l.stateFile); err != nil {
		return err
	}
	batcher := batch.New(batch.Options{Runner: counts, Clock: l.clock, Counters: new(batch.Counters)})
	defer batcher.Close()
	store := batch.Store{BatcherFor: func(script.Tag) *batch.Batcher { return batcher }}
	return errors.Join(store.DoAll(new(batch.Job), ops, nil), counts.Close())
}
