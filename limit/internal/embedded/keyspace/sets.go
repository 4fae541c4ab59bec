package keyspace

import (
	"maps"
	"math"
	"strings"
)

// A sortedSet keeps no order. It knows a bound under its scores, which answers
// the script's range queries at once unless a lease may have run out.
type sortedSet struct {
	scores map[string]int64
	least  int64
}

const memberBytes = 64

func (z *sortedSet) bytes() int { return 5*largeOverhead + len(z.scores)*memberBytes }

func (s *Space) set(name string) *sortedSet {
	if id, e := s.find(name); e != nil {
		return s.sets[id]
	}
	return nil
}

// Add gives a member of a sorted set its score.
func (s *Space) Add(name, member string, score int64) {
	id, e := s.findOrAdd(name)
	z := s.sets[id]
	if z == nil {
		z = &sortedSet{scores: map[string]int64{}, least: score}
		s.sets[id], e.size = z, isLarge
	} else {
		s.largeBytes -= z.bytes()
	}
	z.scores[strings.Clone(member)], z.least = score, min(z.least, score)
	s.largeBytes += z.bytes()
}

// Score returns a member's score.
func (s *Space) Score(name, member string) (score int64, ok bool) {
	if z := s.set(name); z != nil {
		score, ok = z.scores[member]
	}
	return score, ok
}

// CountAbove counts the members whose score is above bound.
func (s *Space) CountAbove(name string, bound int64) (n int) {
	z := s.set(name)
	switch {
	case z == nil:
		return 0
	case z.least > bound:
		return len(z.scores)
	}
	for _, score := range z.scores {
		if score > bound {
			n++
		}
	}
	return n
}

// Remove drops a member.
func (s *Space) Remove(name, member string) {
	s.shrink(name, func(z *sortedSet) { delete(z.scores, member) })
}

// RemoveUpTo drops the members whose score is at most bound.
func (s *Space) RemoveUpTo(name string, bound int64) {
	s.shrink(name, func(z *sortedSet) {
		if z.least > bound {
			return
		}
		z.least = math.MaxInt64
		maps.DeleteFunc(z.scores, func(_ string, score int64) bool {
			if score > bound {
				z.least = min(z.least, score)
			}
			return score <= bound
		})
	})
}

// shrink applies a removal. As in Redis, a set goes with its last member.
func (s *Space) shrink(name string, remove func(*sortedSet)) {
	z := s.set(name)
	if z == nil {
		return
	}
	s.largeBytes -= z.bytes()
	remove(z)
	s.largeBytes += z.bytes()
	if len(z.scores) == 0 {
		s.Delete(name)
	}
}
