// Package embedded is the store that runs the script in this process, over a bounded
// key space whose quota counts can be saved to a file.
package embedded

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"sluice/limit/internal/embedded/keyspace"
	"sluice/limit/internal/embedded/luavm"
	"sluice/limit/internal/script"
	"sluice/scripts"
)

// Bounds limit a Store's memory. A field that is zero takes its default.
type Bounds struct {
	Keys       int
	LargeBytes int // sliding windows and leases together
}

// Ranks say what is evicted last. Below these, a bucket ranks by the share of it that is spent.
const (
	rankDrained = keyspace.Protected - 2
	rankRefused = keyspace.Protected - 1
	rankBan     = keyspace.Protected
)

// A Store runs the script in this process.
type Store struct {
	clock func() time.Time
	log   *zap.Logger

	mu    sync.Mutex
	space *keyspace.Space
	vm    *luavm.VM

	fileMu  sync.Mutex // taken before mu
	saver   *saver     // nil without a state file
	unsaved atomic.Bool
}

func New(clock func() time.Time, log *zap.Logger, bounds Bounds) *Store {
	space := keyspace.New(cmp.Or(bounds.Keys, 1_000_000), cmp.Or(bounds.LargeBytes, 96<<20))
	return &Store{clock: clock, log: log, space: space, vm: luavm.New(scripts.Source(), space)}
}

// Run leaves a reply or an error in each call.
func (s *Store) Run(_ context.Context, calls []*script.Call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range calls {
		s.space.SetTime(s.clock())
		if c.Reply, c.Err = s.vm.Run(c.Keys, c.Arg); c.Err == nil {
			s.rank(c)
		}
		s.space.Sweep(2 * len(c.Keys))
		s.space.Trim()
	}
}

// rank tells the key space how much each of the call's keys is worth keeping.
func (s *Store) rank(c *script.Call) {
	for i, target := range c.Targets {
		state, name := c.State(i), c.Keys[target.Key]
		switch {
		case target.Metered && script.IsSaved(name):
			for _, key := range [...]uint16{target.Key, target.History, target.Receipt} {
				s.space.Rank(c.Keys[key], keyspace.Pinned)
			}
		case !target.Spends:
		case state.Refused:
			s.space.Rank(name, rankRefused)
		default:
			s.space.Rank(name, uint8((target.Capacity-state.Remaining)*rankDrained/target.Capacity))
		}
	}
	for _, name := range c.Keys {
		if script.IsBan(name) {
			s.space.Rank(name, rankBan)
		}
	}
}

// Size counts the keys, and the live ones that were evicted.
func (s *Store) Size() (keys int, evictions uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.space.Len(), s.space.Evictions()
}
