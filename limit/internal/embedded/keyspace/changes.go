package keyspace

import "strings"

// A Record is a string key as it is saved.
type Record struct {
	Name    string
	Value   string // empty if the key is gone
	Expires int64  // Unix microseconds
	Rank    uint8
}

// Track puts back the saved keys. From then on Changes reports what happens to
// the keys that tracked selects.
func (s *Space) Track(tracked func(name string) bool, saved []Record) {
	for _, r := range saved {
		id, e := s.findOrAdd(r.Name)
		s.write(id, e, 0, r.Value)
		e.expires, e.rank = r.Expires, r.Rank
	}
	s.tracked, s.changed = tracked, map[string]struct{}{}
}

func (s *Space) noteChange(name string) {
	if s.tracked == nil || !s.tracked(name) {
		return
	}
	if _, known := s.changed[name]; !known {
		s.changed[strings.Clone(name)] = struct{}{}
	}
}

// Changes returns the tracked keys that were written or dropped since the last call.
func (s *Space) Changes() []Record {
	records := make([]Record, 0, len(s.changed))
	for name := range s.changed {
		r := Record{Name: name}
		if id, e := s.find(name); e != nil {
			r.Value, r.Expires, r.Rank = string(s.bytes(id, e)), e.expires, e.rank
		}
		records = append(records, r)
	}
	s.changed = map[string]struct{}{}
	return records
}

// Unsaved makes Changes report these keys again.
func (s *Space) Unsaved(records []Record) {
	for _, r := range records {
		s.noteChange(r.Name)
	}
}
