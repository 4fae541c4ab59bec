package keyspace

// largeOverhead is about what a value costs beyond its bytes when it is not in an entry.
const largeOverhead = 64

// Get returns a string's bytes, which are valid until the next call.
func (s *Space) Get(name string) (value []byte, ok bool) {
	id, e := s.find(name)
	if e == nil {
		return nil, false
	}
	return s.bytes(id, e), true
}

// Set replaces a key's value, and makes it expire so many seconds from now.
func (s *Space) Set(name, value string, seconds int64) {
	id, e := s.findOrAdd(name)
	s.dropLarge(id, e)
	e.size, e.expires = 0, s.now+seconds*1e6
	s.write(id, e, 0, value)
}

// SetRange overwrites a string from offset on, and lengthens it if need be.
func (s *Space) SetRange(name string, offset int, value string) {
	id, e := s.findOrAdd(name)
	s.write(id, e, offset, value)
}

func (s *Space) bytes(id uint64, e *entry) []byte {
	switch {
	case e.size != isLarge:
		return e.value[:e.size]
	case e.pinned:
		return s.pinned[id]
	}
	return s.strings[id]
}

func (s *Space) write(id uint64, e *entry, offset int, value string) {
	b, end := s.bytes(id, e), offset+len(value)
	if end > len(b) {
		// Within the entry's own array this allocates nothing.
		b = append(b, make([]byte, end-len(b))...)
		switch {
		case end <= inlineSize:
			e.size = uint8(end)
		case e.pinned:
			s.pinned[id], e.size = b, isLarge
		default:
			s.dropLarge(id, e)
			s.strings[id], e.size = b, isLarge
			s.largeBytes += cap(b) + largeOverhead
		}
	}
	copy(b[offset:], value)
}

// dropLarge frees what a key holds outside its entry.
func (s *Space) dropLarge(id uint64, e *entry) {
	if e.size != isLarge {
		return
	}
	if e.pinned {
		delete(s.pinned, id)
	} else if set, ok := s.sets[id]; ok {
		s.largeBytes -= set.bytes()
		delete(s.sets, id)
	} else {
		s.largeBytes -= cap(s.strings[id]) + largeOverhead
		delete(s.strings, id)
	}
}
