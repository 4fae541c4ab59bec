package slow

import (
	"hash/maphash"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A Size is what slow clients' downloads of a request target have needed.
type Size uint8

// The sizes, from the least harmful.
const (
	Usual Size = iota
	Large      // they went to the disk while other requests waited
	Unfit      // they fit in no buffer, and were cut off
)

const (
	// rememberFor is how long a mark lasts.
	rememberFor = 10 * time.Minute
	maxMarks    = 4096
)

// Targets remembers which request targets have large responses. It takes a turn at the
// backend to find that out, and minWait to tell that a client is slow. So a crowd that asks
// for one large file would otherwise keep everyone else waiting. The tables are of fixed size,
// and an entry replaces any other in its place. The zero value is ready, and safe for concurrent use.
type Targets struct {
	// smallPaths holds the hashes of paths that have had a small response. A mark covers
	// every query of its path, unless the path is one of these, as index.php or /graphql would be.
	// Then it covers only its own query, if it has one.
	smallPaths [1024]atomic.Uint64

	marked atomic.Bool // false spares most requests the lock
	mu     sync.Mutex
	marks  *[maxMarks]mark // nil unless marked
	latest time.Time       // when the last of them ends
}

type mark struct {
	hash uint64 // of a target or a path
	size Size
	end  time.Time
}

var seed = maphash.MakeSeed()

func hashOfTarget(target string) uint64 { return maphash.String(seed, target) }

func hashOfPath(target string) uint64 {
	path, _, _ := strings.Cut(target, "?")
	return maphash.String(seed, path)
}

func (t *Targets) smallPath(hash uint64) *atomic.Uint64 {
	return &t.smallPaths[hash%uint64(len(t.smallPaths))]
}

// NoteSmall records that the whole response for target was small enough for any buffer.
func (t *Targets) NoteSmall(target string) {
	if path := hashOfPath(target); t.smallPath(path).Load() != path {
		t.smallPath(path).Store(path)
	}
}

// Mark records the size of target, unless a more harmful one is known.
func (t *Targets) Mark(target string, size Size) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.marked.Swap(true) {
		t.marks = new([maxMarks]mark)
	}
	now := time.Now()
	t.latest = now.Add(rememberFor)
	for _, hash := range [...]uint64{hashOfPath(target), hashOfTarget(target)} {
		if size >= t.sizeAt(hash, now) {
			t.marks[hash%uint64(len(t.marks))] = mark{hash, size, t.latest}
		}
	}
}

// SizeOf returns what a download of target is likely to need.
func (t *Targets) SizeOf(target string) Size {
	if !t.marked.Load() {
		return Usual
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	now, path := time.Now(), hashOfPath(target)
	if !now.Before(t.latest) {
		t.marks = nil
		t.marked.Store(false)
		return Usual
	}
	size := Usual
	if exact := hashOfTarget(target); exact != path {
		size = t.sizeAt(exact, now)
	}
	if t.smallPath(path).Load() != path {
		size = max(size, t.sizeAt(path, now))
	}
	return size
}

func (t *Targets) sizeAt(hash uint64, now time.Time) Size {
	if m := &t.marks[hash%uint64(len(t.marks))]; m.hash == hash && now.Before(m.end) {
		return m.size
	}
	return Usual
}
