package keyspace

import "strings"

// maxChanges bounds the names that wait to be saved. Beyond it all keys count as changed.
const maxChanges = 200_000

// A Record is a string key as it is saved.
type Record struct {
	Name    string
	Value   string // empty if the key is gone
	Expires int64  // Unix microseconds
	Rank    uint8
}

// Load puts a saved key back, or drops it if the record has no value.
func (s *Space) Load(r Record) {
	s.Delete(r.Name)
	if r.Value != "" && r.Expires >= s.now {
		id, e := s.findOrAdd(r.Name)
		s.write(id, e, 0, r.Value)
		e.expires = r.Expires
		s.Rank(r.Name, r.Rank)
		s.Trim()
	}
}

// Track makes Changes report what happens from now on to the keys that tracked selects.
func (s *Space) Track(tracked func(name string) bool) {
	s.tracked, s.changed = tracked, map[string]struct{}{}
}

func (s *Space) noteChange(name string) {
	if s.changed == nil || !s.tracked(name) {
		return
	}
	if _, known := s.changed[name]; !known {
		s.changed[strings.Clone(name)] = struct{}{}
	}
	if len(s.changed) > maxChanges {
		s.changed = nil
	}
}

// Changes returns the tracked keys that were written or dropped since the last call. If
// there were too many to name, all is true.
func (s *Space) Changes() (names map[string]struct{}, all bool) {
	names, s.changed = s.changed, map[string]struct{}{}
	return names, names == nil
}

// Unsaved makes the next call of Changes report again what the last one did.
func (s *Space) Unsaved(names map[string]struct{}) {
	newer := s.changed
	if s.changed = names; newer == nil {
		s.changed = nil
	}
	for name := range newer {
		s.noteChange(name)
	}
}

// Record returns a key as it is now.
func (s *Space) Record(name string) Record {
	r := Record{Name: name}
	if id, e := s.find(name); e != nil {
		r.Value, r.Expires, r.Rank = string(s.bytes(id, e)), e.expires, e.rank
	}
	return r
}

// RecordAt returns the key at a position, if there is a live one that is selected. A key only
// ever moves to a lower position. So a walk from Len down to 0 meets every key that was there
// at its start and still is, even if the Space changes on the way.
func (s *Space) RecordAt(position int, selected func(name string) bool) (r Record, ok bool) {
	if position >= s.Len() || s.at(position).expires < s.now {
		return r, false
	}
	if name := string(s.at(position).key()); selected(name) {
		return s.Record(name), true
	}
	return r, false
}
