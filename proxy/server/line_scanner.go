package server

import "bytes"

const (
	contentLength    = "content-length:"
	transferEncoding = "transfer-encoding:"
)

// lineScanner follows the lines of a text that comes in pieces of any size. It parses
// no HTTP, and so takes a body's lines for headers too.
type lineScanner struct {
	// count and size are the lines and bytes since the last empty line.
	count, size int
	// These record that some line has started with that name, in any letter case.
	sawContentLength, sawTransferEncoding bool

	start  [len(transferEncoding)]byte // the first bytes of the present line
	length int                         // how many of them there are
}

// scan returns how many lines the blocks had that end in text, with an empty line.
func (s *lineScanner) scan(text []byte) (finishedLines int) {
	for {
		end := bytes.IndexByte(text, '\n')
		if end < 0 {
			s.extendLine(text)
			return finishedLines
		}
		s.extendLine(text[:end])
		finishedLines += s.endLine()
		text = text[end+1:]
	}
}

func (s *lineScanner) extendLine(text []byte) {
	s.size += len(text)
	s.length += copy(s.start[s.length:], text)
}

func (s *lineScanner) endLine() (finishedLines int) {
	start := s.start[:s.length]
	s.count++
	s.length = 0
	switch {
	case len(start) == 0 || string(start) == "\r":
		finishedLines, s.count, s.size = s.count, 0, 0
	case startsWithName(start, contentLength):
		s.sawContentLength = true
	case startsWithName(start, transferEncoding):
		s.sawTransferEncoding = true
	}
	return finishedLines
}

// startsWithName looks for the name's colon first, which rules out most lines.
func startsWithName(line []byte, name string) bool {
	n := len(name)
	return len(line) >= n && line[n-1] == ':' && bytes.EqualFold(line[:n], []byte(name))
}
