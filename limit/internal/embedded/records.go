package embedded

import (
	"iter"

	"sluice/limit/internal/embedded/keyspace"
	"sluice/limit/internal/script"
)

// recordsAtOnce is the number of keys that are read while decisions wait.
const recordsAtOnce = 256

func (s *Store) locked(work func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	work()
}

// Saved yields every key that belongs in a state file. Decisions go on meanwhile, so a key
// may come twice, and one that is new may not come.
func (s *Store) Saved(yield func(keyspace.Record) bool) {
	var some []keyspace.Record
	for position, _ := s.Size(); position > 0; some = some[:0] {
		s.locked(func() {
			for end := max(0, position-recordsAtOnce); position > end; position-- {
				if r, ok := s.space.RecordAt(position-1, script.IsSaved); ok {
					some = append(some, r)
				}
			}
		})
		for _, r := range some {
			if !yield(r) {
				return
			}
		}
	}
}

// named yields the records of the keys.
func (s *Store) named(names map[string]struct{}) iter.Seq[keyspace.Record] {
	return func(yield func(keyspace.Record) bool) {
		some, left := make([]keyspace.Record, 0, recordsAtOnce), len(names)
		for name := range names {
			if some, left = append(some, keyspace.Record{Name: name}), left-1; len(some) < recordsAtOnce && left > 0 {
				continue
			}
			s.locked(func() {
				for i := range some {
					some[i] = s.space.Record(some[i].Name)
				}
			})
			for _, r := range some {
				if !yield(r) {
					return
				}
			}
			some = some[:0]
		}
	}
}

// Tidy frees expired keys, so that an idle store empties.
func (s *Store) Tidy() {
	s.locked(func() {
		s.space.SetTime(s.clock())
		s.space.Sweep(5000)
	})
}
