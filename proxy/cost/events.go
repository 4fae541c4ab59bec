package cost

import "bytes"

const (
	dataField     = "data:"
	byteOrderMark = "\xef\xbb\xbf"
)

// eventStream gives the data of server-sent events to a scanner, and drops comments and other
// fields. The format is that of the HTML standard, "Parsing an event stream".
type eventStream struct {
	// markSize counts the bytes of a byte order mark that were dropped, and is 3 once none can follow.
	markSize int
	// matched counts the bytes of "data:" that start the current line, or is otherLine.
	matched int
	afterCR bool
}

const otherLine = -1

func (e *eventStream) write(p []byte, s *scanner) {
	p = e.dropByteOrderMark(p)
	for len(p) > 0 {
		// Lines end in LF, CR or both. Each kind is searched for in one pass.
		line, rest, hasLF := bytes.Cut(p, []byte{'\n'})
		for {
			text, afterCR, hasCR := bytes.Cut(line, []byte{'\r'})
			e.continueLine(text, s)
			if !hasCR {
				break
			}
			e.endLine(s)
			e.afterCR, line = true, afterCR
		}
		if hasLF {
			if !e.afterCR {
				e.endLine(s)
			}
			e.afterCR = false
		}
		p = rest
	}
}

func (e *eventStream) dropByteOrderMark(p []byte) []byte {
	for len(p) > 0 && e.markSize < len(byteOrderMark) {
		if p[0] != byteOrderMark[e.markSize] {
			e.markSize = len(byteOrderMark)
			break
		}
		e.markSize++
		p = p[1:]
	}
	return p
}

func (e *eventStream) continueLine(text []byte, s *scanner) {
	if len(text) == 0 {
		return
	}
	e.afterCR = false
	for len(text) > 0 && e.matched != otherLine && e.matched < len(dataField) {
		if text[0] == dataField[e.matched] {
			e.matched++
		} else {
			e.matched = otherLine
		}
		text = text[1:]
	}
	if e.matched == len(dataField) {
		s.write(text)
	}
}

// endLine joins the data lines of one event by a line feed. An empty line ends the event.
func (e *eventStream) endLine(s *scanner) {
	switch e.matched {
	case 0:
		s.restart()
	case len(dataField):
		s.write([]byte{'\n'})
	}
	e.matched = 0
}
