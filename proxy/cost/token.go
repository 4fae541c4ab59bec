package cost

import (
	"bytes"

	"github.com/tidwall/gjson"
)

// token is the JSON string or literal that is being read, perhaps across several pieces of a body.
type token struct {
	// wanted says whether the text is kept.
	wanted bool
	// escaped says that the string so far ends in a backslash that escapes the next byte.
	escaped bool
	tooLong bool
	size    int
	// buffer fits the longest name even if each byte is spelt as an escape of six.
	buffer [6 * maxNameSize]byte
}

func (t *token) start(wanted bool) {
	t.wanted, t.escaped, t.tooLong, t.size = wanted, false, false, 0
}

func (t *token) add(p []byte) {
	if t.wanted {
		n := copy(t.buffer[t.size:], p)
		t.size, t.tooLong = t.size+n, t.tooLong || n < len(p)
	}
}

// text is empty for a token that is too long, and so is no path's name and no number.
func (t *token) text() []byte {
	if t.tooLong {
		return nil
	}
	return t.buffer[:t.size]
}

// name returns a string's text with its escapes resolved.
func (t *token) name() []byte {
	text := t.text()
	if bytes.IndexByte(text, '\\') < 0 {
		return text
	}
	return []byte(gjson.Parse(`"` + string(text) + `"`).Str)
}

// readString reads up to the closing quote, and returns what follows it.
func (t *token) readString(p []byte) (rest []byte, ended bool) {
	for from := 0; ; {
		quote := bytes.IndexByte(p[from:], '"')
		if quote < 0 {
			t.escaped = t.escapesNext(p[from:])
			t.add(p)
			return nil, false
		}
		quote += from
		if !t.escapesNext(p[from:quote]) {
			t.add(p[:quote])
			return p[quote+1:], true
		}
		t.escaped, from = false, quote+1
	}
}

// escapesNext reports whether the string, once p is added, ends in an odd number of backslashes.
func (t *token) escapesNext(p []byte) bool {
	odd := false
	for i := len(p) - 1; i >= 0; i-- {
		if p[i] != '\\' {
			return odd
		}
		odd = !odd
	}
	return odd != t.escaped
}

// readLiteral reads up to the byte that ends a literal, and returns the rest from that byte on.
func (t *token) readLiteral(p []byte) (rest []byte, ended bool) {
	for i, c := range p {
		if c <= ' ' || c == ',' || matterWhenSkipping[c] {
			t.add(p[:i])
			return p[i:], true
		}
	}
	t.add(p)
	return nil, false
}
