package accesslog

import (
	"cmp"
	"container/heap"
	"errors"
	"io"
	"math"
	"slices"

	"sluice/internal/replay/logformat"
)

// MinHeld is the usual number of requests that wait to be sorted even when they
// are older than maxDisorder. That costs a few megabytes, and puts a short or
// quiet log in order however it was written.
const MinHeld = 1 << 16

const (
	// maxDisorder is how many seconds a line may be behind those before it in its log.
	maxDisorder = 5 * 60
	// linesPerRead is how many requests are read from one log before the next log is chosen.
	linesPerRead = 64
	// lateRunLength late lines in a row mean that the log went back in time, as files
	// joined in the wrong order do. Fewer are slow requests, logged at their end.
	lateRunLength = 1000
)

// A cursor is the merger's position in one log. Its times are Unix seconds.
type cursor struct {
	*source
	index       int
	first, last int64
	// reached is how far the log has come. It is the earlier of the last two
	// times read, so that one line with a wrong time does not move it.
	reached int64
	late    []lateLine // the late lines read since the last line that was on time
}

// A lateLine is older than requests that have been passed on already.
type lateLine struct {
	second int64
	data   packed
}

// A merger puts the requests of several logs in order of time. It always reads
// the log that is furthest behind, so rotated logs are read one after another
// and those of several servers side by side, in whatever order they are given.
type merger struct {
	emit    func([]Entry) error // takes one second's requests, and must not keep the slice
	minHeld int

	cursors []*cursor
	waiting map[int64]packed // by second
	seconds secondHeap       // the keys of waiting
	held    int              // the requests in waiting
	clock   int64            // every earlier second has been passed on

	packer  packer
	request logformat.Request // reused for each line
	entries []Entry           // reused for each second

	late, jumps int64 // requests moved up to the clock, and times that the clock went back
}

func (m *merger) run(sources []*source) error {
	m.waiting = map[int64]packed{}
	for i, s := range sources {
		m.cursors = append(m.cursors, &cursor{source: s, index: i})
	}
	open := slices.Clone(m.cursors)
	for len(open) > 0 {
		c := slices.MinFunc(open, func(a, b *cursor) int { return cmp.Compare(a.reached, b.reached) })
		if err := m.release(c.reached-maxDisorder, m.minHeld); err != nil {
			return err
		}
		if err := m.read(c); errors.Is(err, io.EOF) {
			m.moveLateLines(c)
			c.text = nil
			open = slices.DeleteFunc(open, func(d *cursor) bool { return d == c })
		} else if err != nil {
			return err
		}
	}
	return m.release(math.MaxInt64, 0)
}

// read takes up to linesPerRead requests from c.
func (m *merger) read(c *cursor) error {
	l := &m.request
	for range linesPerRead {
		if err := c.next(l); err != nil {
			return err
		}
		second := l.At / 1e6
		if second >= m.clock {
			m.moveLateLines(c)
			m.hold(second, m.packer.add(m.waiting[second], l, c.index))
			c.first = cmp.Or(c.first, second)
			c.reached, c.last = min(c.last, second), second
			continue
		}
		c.late = append(c.late, lateLine{second, m.packer.add(nil, l, c.index)})
		if len(c.late) == lateRunLength {
			return m.goBack(c)
		}
	}
	return nil
}

// hold stores the requests of a second, which have grown by one.
func (m *merger) hold(second int64, requests packed) {
	if _, known := m.waiting[second]; !known {
		heap.Push(&m.seconds, second)
	}
	m.waiting[second] = requests
	m.held++
}

// moveLateLines gives c's late lines the earliest time that is still open.
func (m *merger) moveLateLines(c *cursor) {
	for _, l := range c.late {
		m.hold(m.clock, append(m.waiting[m.clock], l.data...))
		m.late++
	}
	c.late = c.late[:0]
}

// goBack passes on the requests up to c's position, and then sets the clock back to c's late lines.
func (m *merger) goBack(c *cursor) error {
	err := m.release(c.reached+maxDisorder+1, 0)
	for _, l := range c.late {
		m.hold(l.second, append(m.waiting[l.second], l.data...))
		c.reached, c.last = l.second, l.second
	}
	c.late = c.late[:0]
	m.clock = 0
	m.jumps++
	return err
}

// release passes on the seconds before the given one, while more than keep requests wait.
func (m *merger) release(before int64, keep int) error {
	for m.held > keep && m.seconds[0] < before {
		second := heap.Pop(&m.seconds).(int64)
		m.entries = m.waiting[second].unpack(m.entries[:0], second)
		delete(m.waiting, second)
		m.held -= len(m.entries)
		m.clock = second + 1
		if !slices.IsSortedFunc(m.entries, m.compare) {
			slices.SortStableFunc(m.entries, m.compare)
		}
		if err := m.emit(m.entries); err != nil {
			return err
		}
	}
	return nil
}

// compare orders requests by time and, in a tie, puts the older log's first.
func (m *merger) compare(a, b Entry) int {
	if a.At != b.At || a.log == b.log {
		return cmp.Compare(a.At, b.At)
	}
	c, d := m.cursors[a.log], m.cursors[b.log]
	return cmp.Or(cmp.Compare(c.first, d.first), cmp.Compare(c.Name, d.Name))
}

type secondHeap []int64

func (h secondHeap) Len() int           { return len(h) }
func (h secondHeap) Less(i, j int) bool { return h[i] < h[j] }
func (h secondHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *secondHeap) Push(x any)        { *h = append(*h, x.(int64)) }

func (h *secondHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
