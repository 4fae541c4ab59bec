// Package refusals remembers refusals for two purposes. A request's last refusal is
// repeated for a moment, so that a client that keeps trying costs the store next to
// nothing. A bucket's last refusal by Redis is kept, so that it holds in an outage.
package refusals

import (
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"sluice/limit/internal/script"
)

const (
	// MaxAge is how long a refusal is repeated without asking the store. It bounds
	// how late this process sees another's refund or reset.
	MaxAge = time.Second

	shardCount       = 64
	refusalsPerShard = 1024
)

// A Memory is bounded, and safe for concurrent use.
type Memory struct {
	seed   maphash.Seed
	shards [shardCount]shard
	slots  [1 << 16]slot
}

// A Bucket is the hash that stands for a bucket in a Memory.
type Bucket uint64

// A slot serves the buckets that hash to it.
type slot struct {
	// version counts their local settlements and resets. A refusal holds only while
	// its buckets' versions are as they were before the store was asked.
	version   atomic.Uint32
	forOutage atomic.Pointer[[]bucketRefusal] // immutable; nil for none
}

// A shard holds the last refusal of some requests. When full it drops one at random.
type shard struct {
	mu   sync.RWMutex
	last map[uint64]*refusal
}

// A refusal is immutable.
type refusal struct {
	asked, answered time.Time
	wait            time.Duration
	states          []script.State
	version         uint32
}

// New returns an empty Memory.
func New() *Memory {
	m := &Memory{seed: maphash.MakeSeed()}
	for i := range m.shards {
		m.shards[i].last = map[uint64]*refusal{}
	}
	return m
}

// Bucket names one bucket of a limit.
func (m *Memory) Bucket(limit *script.Limit, client, scope string) Bucket {
	return Bucket(maphash.Comparable(m.seed, [...]string{limit.Label, client, scope}))
}

func (m *Memory) slot(b Bucket) *slot { return &m.slots[b%Bucket(len(m.slots))] }

// Changed ends the repeating of every refusal in which the bucket had a part.
func (m *Memory) Changed(b Bucket) { m.slot(b).version.Add(1) }

// ForgetRecent makes every request ask the store again. What is kept for an outage stays.
func (m *Memory) ForgetRecent() {
	for i := range m.shards {
		shard := &m.shards[i]
		shard.mu.Lock()
		clear(shard.last)
		shard.mu.Unlock()
	}
}

// A Request is one set of charges as a Memory knows it. Add each charge to the zero
// value, and then call Find.
type Request struct {
	Version       uint32 // changes when one of the buckets has Changed
	KeptForOutage bool   // one of the buckets may have a refusal that is kept for an outage

	id    uint64
	shard *shard
	last  *refusal // may be nil
}

// Add adds a charge to the request. The serial tells its limit from all others.
func (m *Memory) Add(r *Request, b Bucket, serial uint64, cost int64) {
	slot := m.slot(b)
	r.Version += slot.version.Load()
	r.KeptForOutage = r.KeptForOutage || slot.forOutage.Load() != nil
	r.id = maphash.Comparable(m.seed, [...]uint64{r.id, uint64(b), serial, uint64(cost)})
}

// Find looks up the request's last refusal.
func (m *Memory) Find(r *Request) {
	r.shard = &m.shards[r.id%shardCount]
	r.shard.mu.RLock()
	r.last = r.shard.last[r.id]
	r.shard.mu.RUnlock()
}

// Repeat appends the states of the last refusal and returns its wait, if it still holds.
// The store decided at some moment between our question and its answer. The refusal
// expires from the question and its wait counts from the answer, so both errors are safe.
func (r Request) Repeat(states []script.State, now time.Time) (_ []script.State, wait time.Duration, ok bool) {
	last := r.last
	if last == nil || last.version != r.Version {
		return states, 0, false
	}
	if age := now.Sub(last.asked); age < 0 || age >= min(last.wait, MaxAge) {
		return states, 0, false
	}
	passed := max(0, now.Sub(last.answered))
	for _, state := range last.states {
		if state.Reset -= passed; state.Reset <= 0 {
			state.Reset, state.Refused, state.Banned = 0, false, false
		}
		states = append(states, state)
	}
	return states, last.wait - passed, true
}

// Remember keeps a refusal of the request.
func (r Request) Remember(states []script.State, wait time.Duration, asked, answered time.Time) {
	last := &refusal{asked, answered, wait, slices.Clone(states), r.Version}
	r.shard.mu.Lock()
	defer r.shard.mu.Unlock()
	if r.last == nil && len(r.shard.last) >= refusalsPerShard {
		for id := range r.shard.last {
			delete(r.shard.last, id)
			break
		}
	}
	r.shard.last[r.id] = last
}

// Forget drops the request's last refusal.
func (r Request) Forget() {
	if r.last != nil {
		r.shard.mu.Lock()
		delete(r.shard.last, r.id)
		r.shard.mu.Unlock()
	}
}
