// Package keyspace is the embedded store's memory: a bounded set of keys that
// expire, with the few Redis operations that the script needs.
package keyspace

import (
	"hash/maphash"
	"math"
	"math/rand/v2"
	"time"
)

// Protected is the least rank that is evicted only when nothing lower can be found.
const Protected = 250

// Pinned is the rank of keys that are never evicted, and do not count towards the bounds.
const Pinned = Protected + 1

// MaxName is the longest name of a key.
const MaxName = 23

const (
	inlineSize = 28 // a bucket's record
	isLarge    = math.MaxUint8
	chunkSize  = 4096
)

// An entry holds no pointers, so a million of them cost the collector nothing.
type entry struct {
	name    [MaxName]byte
	nameLen uint8
	value   [inlineSize]byte
	size    uint8 // of value, or isLarge
	rank    uint8
	pinned  bool
	expires int64 // Unix microseconds
}

// A Space is not safe for concurrent use. Keys are told apart by a seeded
// 64-bit hash of their names.
type Space struct {
	maxKeys, maxLargeBytes int

	now    int64
	seed   maphash.Seed
	index  map[uint64]int32
	chunks []*[chunkSize]entry // in pieces, so that growing copies nothing
	cursor int                 // where Sweep goes on

	strings    map[uint64][]byte // values too long for an entry
	pinned     map[uint64][]byte // the same for pinned keys
	pinnedKeys int
	sets       map[uint64]*sortedSet
	largeBytes int
	evictions  uint64

	tracked func(name string) bool
	changed map[string]struct{}
}

// New returns a Space that Trim keeps to so many keys, and so many bytes in long
// strings and sorted sets.
func New(maxKeys, maxLargeBytes int) *Space {
	return &Space{
		maxKeys: maxKeys, maxLargeBytes: maxLargeBytes, seed: maphash.MakeSeed(),
		index: map[uint64]int32{}, strings: map[uint64][]byte{}, pinned: map[uint64][]byte{}, sets: map[uint64]*sortedSet{},
	}
}

// SetTime sets the clock by which keys expire.
func (s *Space) SetTime(now time.Time) { s.now = now.UnixMicro() }

// Time returns that clock, in Unix microseconds.
func (s *Space) Time() int64 { return s.now }

// Len counts the keys, with those that have expired but are not yet swept.
func (s *Space) Len() int { return len(s.index) }

// Evictions counts the live keys that Trim has dropped.
func (s *Space) Evictions() uint64 { return s.evictions }

func (s *Space) at(i int) *entry { return &s.chunks[i/chunkSize][i%chunkSize] }

func (e *entry) key() []byte { return e.name[:e.nameLen] }

// find returns a key's hash, and its entry if it is live.
func (s *Space) find(name string) (uint64, *entry) {
	id := maphash.String(s.seed, name)
	i, ok := s.index[id]
	if !ok {
		return id, nil
	}
	if e := s.at(int(i)); e.expires >= s.now {
		return id, e
	}
	s.remove(int(i))
	return id, nil
}

// findOrAdd is find, but makes a missing key: empty, and with no expiry.
func (s *Space) findOrAdd(name string) (uint64, *entry) {
	id, e := s.find(name)
	if e == nil {
		i := s.Len()
		if i == len(s.chunks)*chunkSize {
			s.chunks = append(s.chunks, new([chunkSize]entry))
		}
		s.index[id], e = int32(i), s.at(i)
		*e = entry{expires: math.MaxInt64}
		e.nameLen = uint8(copy(e.name[:], name))
	}
	s.noteChange(name)
	return id, e
}

// remove drops entry i, and moves the last entry into its place.
func (s *Space) remove(i int) {
	e := s.at(i)
	id := maphash.Bytes(s.seed, e.key())
	if s.tracked != nil {
		s.noteChange(string(e.key()))
	}
	s.dropLarge(id, e)
	if e.pinned {
		s.pinnedKeys--
	}
	delete(s.index, id)
	if last := s.Len(); i != last {
		*e = *s.at(last)
		s.index[maphash.Bytes(s.seed, e.key())] = int32(i)
	}
	if last := len(s.chunks) - 1; s.Len() < (last-1)*chunkSize {
		s.chunks[last], s.chunks = nil, s.chunks[:last]
	}
}

// Delete drops a key.
func (s *Space) Delete(name string) {
	if id, e := s.find(name); e != nil {
		s.remove(int(s.index[id]))
	}
}

// Expire makes a key expire so many seconds from now.
func (s *Space) Expire(name string, seconds int64) {
	if _, e := s.find(name); e != nil {
		e.expires = s.now + seconds*1e6
		s.noteChange(name)
	}
}

// Rank says how much a key is worth keeping. A new key has rank 0. Only a string
// can be pinned, and it stays so.
func (s *Space) Rank(name string, rank uint8) {
	id, e := s.find(name)
	if e == nil || e.pinned {
		return
	}
	if rank == Pinned {
		s.pinnedKeys++
		if e.size == isLarge {
			s.pinned[id] = s.strings[id]
			s.dropLarge(id, e)
		}
	}
	e.rank, e.pinned = rank, rank == Pinned
}

// Sweep looks at the next n keys, and drops those that have expired.
func (s *Space) Sweep(n int) {
	for n = min(n, s.Len()); n > 0; n-- {
		if s.cursor >= s.Len() {
			s.cursor = 0
		}
		if s.at(s.cursor).expires < s.now {
			s.remove(s.cursor)
		} else {
			s.cursor++
		}
	}
}

// Trim evicts keys until the Space is within its bounds.
func (s *Space) Trim() {
	for s.Len()-s.pinnedKeys > s.maxKeys {
		s.evict(func() int { return rand.IntN(s.Len()) })
	}
	for s.largeBytes > s.maxLargeBytes {
		s.evict(s.anyLarge)
	}
}

// evict drops the key of least rank in a sample, which grows while all in it are protected.
func (s *Space) evict(pick func() int) {
	const sample, largestSample = 8, 256
	victim := pick()
	for n := 1; s.at(victim).expires >= s.now; n++ {
		if e := s.at(victim); n >= largestSample && !e.pinned || n >= sample && e.rank < Protected {
			s.evictions++
			break
		}
		if i := pick(); s.at(i).rank < s.at(victim).rank || s.at(i).expires < s.now {
			victim = i
		}
	}
	s.remove(victim)
}

// anyLarge picks a long string or a sorted set at random.
func (s *Space) anyLarge() int {
	if rand.IntN(len(s.strings)+len(s.sets)) < len(s.strings) {
		return int(s.index[anyKey(s.strings)])
	}
	return int(s.index[anyKey(s.sets)])
}

func anyKey[V any](m map[uint64]V) (id uint64) {
	for id = range m {
		break
	}
	return id
}
