package customers

import "strings"

// blockSize bounds the text that one change can cause to be moved.
const blockSize = 256 << 10

// lines is a list of strings that are packed into large blocks, so that the garbage
// collector sees a few thousand objects for a million of them. A block is only
// appended to, so a string stays valid after it has been replaced.
type lines struct {
	spans  []span
	blocks []*block // nil where one has been emptied
}

type span struct{ block, from, to uint32 }

type block struct {
	text   strings.Builder
	lines  []uint32 // the numbers of the lines that were written here
	unused int      // the bytes of lines that have been replaced
}

func (l *lines) len() int { return len(l.spans) }

func (l *lines) get(n uint32) string {
	s := l.spans[n]
	return l.blocks[s.block].text.String()[s.from:s.to]
}

func (l *lines) clone() lines {
	c := lines{spans: make([]span, 0, l.len())}
	for n := range uint32(l.len()) {
		c.add(l.get(n))
	}
	return c
}

func (l *lines) add(text string) uint32 {
	n := uint32(len(l.spans))
	l.spans = append(l.spans, l.write(n, text))
	return n
}

// set replaces a line.
func (l *lines) set(n uint32, text string) {
	old, open := l.spans[n], uint32(len(l.blocks)-1)
	l.spans[n] = l.write(n, text)
	l.blocks[old.block].unused += int(old.to - old.from)
	l.compact(old.block)
	l.compact(open) // it may have been filled just now
}

// compact moves the lines out of a full block of which half is unused, and drops it.
func (l *lines) compact(at uint32) {
	b := l.blocks[at]
	if b == nil || b.unused <= b.text.Len()/2 || int(at) == len(l.blocks)-1 {
		return
	}
	for _, n := range b.lines {
		if l.spans[n].block == at {
			l.spans[n] = l.write(n, l.get(n))
		}
	}
	l.blocks[at] = nil
}

func (l *lines) write(n uint32, text string) span {
	last := len(l.blocks) - 1
	if last < 0 || l.blocks[last].text.Len()+len(text) > blockSize {
		l.blocks = append(l.blocks, new(block))
		last++
		l.blocks[last].text.Grow(max(blockSize, len(text)))
	}
	b := l.blocks[last]
	from := b.text.Len()
	b.text.WriteString(text)
	b.lines = append(b.lines, n)
	return span{uint32(last), uint32(from), uint32(b.text.Len())}
}
