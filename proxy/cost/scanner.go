package cost

import "strings"

// scanner follows paths through a sequence of JSON documents that arrives in pieces. It keeps no
// more of the text than one name or number, which is why no JSON library does the job: they need a
// whole document or string in memory, or a reader that they can block on. It does not validate.
type scanner struct {
	tally tally
	state scanState
	// open holds the objects and arrays around the current position that some path leads into.
	// There is room for a streamed array around a path, and for arrays of arrays at its end.
	open  [maxSteps + 4]container
	depth int
	// skipped counts the objects and arrays that are open within those, and that no path leads into.
	skipped int
	token   token
}

type scanState uint8

const (
	betweenTokens scanState = iota
	inString
	inLiteral // a number, true, false or null
	notJSON
)

type container struct {
	isArray bool
	// wantsName says that an object's next string is a field's name.
	wantsName bool
	index     int
	// paths lead into the container, and current on to the field or element that is being read.
	paths, current pathSet
}

// restart forgets an unfinished document, but not the values that were found.
func (s *scanner) restart() {
	s.state, s.depth, s.skipped = betweenTokens, 0, 0
}

func (s *scanner) write(p []byte) {
	for len(p) > 0 {
		switch {
		case s.state == notJSON:
			return
		case s.state == inString:
			p = s.readString(p)
		case s.state == inLiteral:
			p = s.readLiteral(p)
		case s.skipped > 0:
			p = s.skip(p)
		case s.depth == 0:
			s.betweenDocuments(p[0])
			p = p[1:]
		default:
			s.inContainer(p[0])
			p = p[1:]
		}
	}
}

// separators may stand between documents: white space, the record separator of RFC 7464, and the
// bytes of a byte order mark.
const separators = " \t\r\n\x1e\xef\xbb\xbf"

func (s *scanner) betweenDocuments(c byte) {
	if c == '{' || c == '[' {
		s.enter(c == '[', s.tally.everyPath())
	} else if strings.IndexByte(separators, c) < 0 {
		s.state = notJSON
	}
}

func (s *scanner) inContainer(c byte) {
	in := &s.open[s.depth-1]
	switch c {
	case ' ', '\t', '\r', '\n', ':':
	case '{', '[':
		s.enter(c == '[', in.current)
	case '}', ']':
		s.depth--
	case ',':
		in.index++
		s.beginMember(in)
	case '"':
		s.state = inString
		s.token.start(in.wantsName || in.current != 0)
	default:
		s.state = inLiteral
		s.token.start(in.current != 0)
		s.token.add([]byte{c})
	}
}

// enter starts an object or array that these paths lead to.
func (s *scanner) enter(isArray bool, paths pathSet) {
	if paths == 0 {
		s.skipped = 1
		return
	}
	s.tally.beginValue(paths, s.depth)
	if !isArray || s.depth == len(s.open) {
		s.tally.record(paths, s.depth, amount{unreadable: true})
	}
	if s.depth == len(s.open) {
		s.skipped = 1
		return
	}
	s.open[s.depth] = container{isArray: isArray, paths: paths}
	s.depth++
	s.beginMember(&s.open[s.depth-1])
}

// beginMember prepares for the innermost container's next field or element.
func (s *scanner) beginMember(in *container) {
	if in.isArray {
		in.current = s.tally.throughElement(in.paths, s.depth-1, in.index)
	} else {
		in.wantsName, in.current = true, 0
	}
}

var matterWhenSkipping = [256]bool{'"': true, '{': true, '[': true, '}': true, ']': true}

// skip passes over what no path leads into, up to its end or the next string.
func (s *scanner) skip(p []byte) (rest []byte) {
	for i, c := range p {
		if !matterWhenSkipping[c] {
			continue
		}
		switch c {
		case '"':
			s.state = inString
			s.token.start(false)
			return p[i+1:]
		case '{', '[':
			s.skipped++
		default:
			if s.skipped--; s.skipped == 0 {
				return p[i+1:]
			}
		}
	}
	return nil
}

func (s *scanner) readString(p []byte) (rest []byte) {
	rest, ended := s.token.readString(p)
	if !ended {
		return nil
	}
	s.state = betweenTokens
	if !s.token.wanted {
		return rest
	}
	if in := &s.open[s.depth-1]; in.wantsName {
		in.wantsName, in.current = false, s.tally.throughField(in.paths, s.depth-1, s.token.name())
	} else {
		s.recordToken() // Protocol Buffers' JSON has 64-bit numbers in strings.
	}
	return rest
}

func (s *scanner) readLiteral(p []byte) (rest []byte) {
	rest, ended := s.token.readLiteral(p)
	if ended {
		s.state = betweenTokens
		// Streams say null until they know the number, and some say it again afterwards.
		if s.token.wanted && string(s.token.text()) != "null" {
			s.recordToken()
		}
	}
	return rest
}

func (s *scanner) recordToken() {
	paths := s.open[s.depth-1].current
	s.tally.beginValue(paths, s.depth)
	s.tally.record(paths, s.depth, parseAmount(string(s.token.text())))
}
