package metrics

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

const (
	refusedSets = 512
	refusedWays = 4
	windowParts = 10 // old refusals leave the window in this many steps
)

// refusedClients finds who was refused most in the window, in fixed memory.
//
// It is a set-associative table. Counting a tracked client is one atomic add. An
// untracked client adds one to the penalty of its set's weakest entry, the one with
// the least count minus penalty, and replaces that entry once the difference is
// zero (the Misra-Gries rule). So a flood of distinct clients replaces only light
// entries. A count starts when its client gets an entry, and so may be too low.
type refusedClients struct {
	seed maphash.Seed
	sets [refusedSets]refusedSet
}

// A refusal says who was refused by which limit.
type refusal struct {
	client, limit string
	shadow        bool
}

type refusedSet struct {
	hashes  [refusedWays]atomic.Uint64 // of each entry's refusal
	current [refusedWays]atomic.Uint64 // counts in the current part of the window

	mu      sync.Mutex          // guards what follows, and changes to hashes
	earlier [refusedWays]uint64 // the sum of each entry's parts
	penalty [refusedWays]uint64
	entries [refusedWays]refusedEntry
	oldest  int // this entry is replaced in a tie, so that a newcomer has time to gather a count
}

type refusedEntry struct {
	refusal
	parts [windowParts - 1]uint64 // counts in the earlier parts of the window, newest first
}

func newRefusedClients() *refusedClients { return &refusedClients{seed: maphash.MakeSeed()} }

func (t *refusedClients) count(r refusal) {
	hash := maphash.String(t.seed, r.client)*31 + maphash.String(t.seed, r.limit)
	if r.shadow {
		hash++
	}
	set := &t.sets[hash%refusedSets]
	if set.countTracked(hash) {
		return
	}
	set.mu.Lock()
	if !set.countTracked(hash) { // another request of the client may have come first
		set.countUntracked(hash, r)
	}
	set.mu.Unlock()
}

func (s *refusedSet) countTracked(hash uint64) bool {
	for way := range refusedWays {
		if s.hashes[way].Load() == hash {
			s.current[way].Add(1)
			return true
		}
	}
	return false
}

func (s *refusedSet) refusals(way int) uint64 { return s.earlier[way] + s.current[way].Load() }

func (s *refusedSet) countUntracked(hash uint64, r refusal) {
	weakest, least := 0, ^uint64(0)
	for i := range refusedWays {
		way := (s.oldest + i) % refusedWays
		n := s.refusals(way)
		if strength := n - min(n, s.penalty[way]); strength < least {
			weakest, least = way, strength
		}
	}
	if least > 0 {
		s.penalty[weakest]++
		return
	}
	s.entries[weakest], s.earlier[weakest], s.penalty[weakest] = refusedEntry{refusal: r}, 0, 0
	s.current[weakest].Store(1)
	s.hashes[weakest].Store(hash)
	s.oldest = weakest + 1
}

// advance drops the oldest part of the window and starts a new one.
func (t *refusedClients) advance() {
	for i := range t.sets {
		s := &t.sets[i]
		s.mu.Lock()
		for way := range refusedWays {
			parts := s.entries[way].parts[:]
			newest, oldest := s.current[way].Swap(0), parts[len(parts)-1]
			copy(parts[1:], parts)
			parts[0] = newest
			s.earlier[way] += newest - oldest
			s.penalty[way] -= min(s.penalty[way], oldest)
		}
		s.mu.Unlock()
	}
}

// RefusedClient is how often one limit refused one client in the window.
type RefusedClient struct {
	Client   string `json:"client"`
	Limit    string `json:"limit"`
	Shadow   bool   `json:"shadow"`
	Refusals uint64 `json:"refusals"`
}

// top returns the n most refused, worst first.
func (t *refusedClients) top(n int) []RefusedClient {
	all := []RefusedClient{}
	for i := range t.sets {
		s := &t.sets[i]
		s.mu.Lock()
		for way := range refusedWays {
			if e, refusals := &s.entries[way], s.refusals(way); refusals > 0 {
				all = append(all, RefusedClient{e.client, e.limit, e.shadow, refusals})
			}
		}
		s.mu.Unlock()
	}
	slices.SortFunc(all, func(a, b RefusedClient) int {
		return cmp.Or(cmp.Compare(b.Refusals, a.Refusals), strings.Compare(a.Client, b.Client), strings.Compare(a.Limit, b.Limit))
	})
	return all[:min(n, len(all))]
}
