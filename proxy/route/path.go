package route

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"sluice/proxy/request"
)

// A loosePath is a path as the most forgiving backend reads it: decoded, with
// \ as /, without ;parameters, and in one case. It also records where a
// stricter backend would see other segments.
type loosePath struct {
	text   []byte // of all pieces
	pieces []piece
}

// A piece is what stands between two separators. Those with text are the
// segments of the loose reading.
type piece struct {
	from, to int  // in loosePath.text
	next     int  // where the raw path goes on after the separator
	joined   bool // it follows \, %2F or %5C, at which only some backends split
	optional bool // some backends skip it: it is empty, a lone dot, or inside a ;parameter
}

// read takes in a raw path that starts with a slash. It reports false for a
// .. segment, a broken escape or a raw #: backends disagree on what those
// mean, and no honest client sends them.
func (p *loosePath) read(raw string) bool {
	p.text, p.pieces = p.text[:0], p.pieces[:0]
	var current piece
	var dropping, wide bool // for the current piece
	var inParameter bool    // until the next raw slash
	for i := 1; i <= len(raw); {
		c, width := byte('/'), 1
		if i < len(raw) {
			if c, width = request.DecodeAt(raw, i); width == 0 {
				return false
			}
		}
		i += width
		switch {
		case c == '/' || c == '\\':
			current.next = i
			if !p.add(current, wide) {
				return false
			}
			joined := c == '\\' || width > 1
			inParameter = inParameter && joined
			current = piece{from: len(p.text), joined: joined, optional: inParameter}
			dropping, wide = false, false
		case c == ';':
			dropping, inParameter = true, true
		case !dropping:
			wide = wide || c >= utf8.RuneSelf
			p.text = append(p.text, request.LowerByte(c))
		}
	}
	if strings.HasSuffix(raw, "/") { // a final slash starts no segment
		p.pieces = p.pieces[:len(p.pieces)-1]
	}
	return true
}

// add ends a piece at the end of the text, and reports false for a .. segment.
func (p *loosePath) add(last piece, wide bool) bool {
	if wide {
		p.text = append(p.text[:last.from], bytes.Map(request.FoldRune, p.text[last.from:])...)
	}
	if string(p.text[last.from:]) == "." { // the loose reading drops it
		p.text = p.text[:last.from]
	}
	last.to = len(p.text)
	last.optional = last.optional || last.from == last.to
	p.pieces = append(p.pieces, last)
	return string(p.textOf(last)) != ".."
}

func (p *loosePath) textOf(x piece) []byte { return p.text[x.from:x.to] }

// cut reports whether the loose reading starts with the segments, and returns
// the number of pieces that they cover.
func (p *loosePath) cut(segments []segment) (pieces int, ok bool) {
	for i := range segments {
		for pieces < len(p.pieces) && len(p.textOf(p.pieces[pieces])) == 0 {
			pieces++
		}
		if pieces == len(p.pieces) {
			return 0, false
		}
		if s := &segments[i]; !s.isStar() && s.folded != string(p.textOf(p.pieces[pieces])) {
			return 0, false
		}
		pieces++
	}
	return pieces, true
}

// equals reports whether the loose reading is the segments and nothing more.
func (p *loosePath) equals(segments []segment) bool {
	n, ok := p.cut(segments)
	return ok && n > 0 && p.pieces[n-1].to == len(p.text)
}

// sent returns the decoded text that matched the last of the segments, in the client's letter case.
func (p *loosePath) sent(target string, segments []segment) string {
	n, _ := p.cut(segments)
	from := 1
	if n > 1 {
		from = p.pieces[n-2].next
	}
	path, _, _ := strings.Cut(target, "?")
	text := request.Decode(path[from:min(p.pieces[n-1].next, len(path))], false)
	if end := strings.IndexAny(text, `/\;`); end >= 0 {
		return text[:end]
	}
	return text
}

// strip returns the target that p was read from, less the leading segments.
// What follows them keeps its bytes, but starts with a plain slash.
func (p *loosePath) strip(target string, segments []segment) string {
	n, _ := p.cut(segments)
	if n == 0 {
		return target
	}
	path, _, _ := strings.Cut(target, "?")
	next := p.pieces[n-1].next
	if next <= len(path) && path[next-1] == '/' {
		return target[next-1:]
	}
	return "/" + target[min(next, len(path)):]
}
