package request

import (
	"iter"
	"math/bits"
	"strings"
)

// A dialect is one backend's way to read a path. Each bit is a liberty that it takes.
type dialect uint8

const (
	cutsParametersFirst dialect = 1 << iota // drops ;parameters before it decodes
	cutsParameters                          // drops them after
	decodesSlashes                          // takes %2F for /
	decodesNeedless                         // decodes what needed no escape, such as %61
	splitsAtBackslash
	mergesSlashes
	dropsDots // removes . segments
)

// maxReadingBytes bounds the text of all the readings of one path.
const maxReadingBytes = 256 << 10

// PathReadings yields a raw path as each kind of backend decodes it, letter case
// aside. It yields nothing for a path that was built to have too many long readings.
func PathReadings(raw string) iter.Seq[string] {
	return func(yield func(string) bool) {
		liberties := libertiesIn(raw)
		if len(raw)<<bits.OnesCount8(uint8(liberties)) > maxReadingBytes {
			return
		}
		d := liberties
		for yield(d.read(raw)) && d != 0 {
			d = (d - 1) & liberties // the next smaller subset of them
		}
	}
}

// libertiesIn returns the liberties that can make a difference to a path.
func libertiesIn(raw string) (d dialect) {
	previous := byte(0)
	for i := 0; i < len(raw); {
		c, width := DecodeAt(raw, i)
		switch {
		case c == ';':
			d |= cutsParametersFirst | cutsParameters | mergesSlashes | dropsDots
		case c == '\\':
			d |= splitsAtBackslash | mergesSlashes | dropsDots
		case c == '/' && width > 1:
			d |= decodesSlashes | mergesSlashes | dropsDots
		case c == '/' && previous == '/':
			d |= mergesSlashes
		case c == '.' && previous == '/':
			d |= dropsDots
		}
		if width > 1 && needless(c) {
			d |= decodesNeedless
		}
		previous, i = c, i+max(width, 1)
	}
	return d
}

// needless reports whether a byte is one that no client has to escape (RFC 3986, 2.3).
func needless(c byte) bool { return Alphanumeric(c) || strings.IndexByte("-._~", c) >= 0 }

func (d dialect) read(path string) string {
	if d&cutsParametersFirst != 0 {
		path = cutParameters(path)
	}
	path = decode(path, func(c byte) bool {
		return c == '/' && d&decodesSlashes == 0 || needless(c) && d&decodesNeedless == 0
	})
	if d&splitsAtBackslash != 0 {
		path = strings.ReplaceAll(path, `\`, "/")
	}
	if d&cutsParameters != 0 {
		path = cutParameters(path)
	}
	if d&(mergesSlashes|dropsDots) == 0 {
		return path
	}
	var kept strings.Builder
	for segment := range strings.SplitSeq(strings.TrimPrefix(path, "/"), "/") {
		if (segment != "" || d&mergesSlashes == 0) && (segment != "." || d&dropsDots == 0) {
			kept.WriteByte('/')
			kept.WriteString(segment)
		}
	}
	return kept.String()
}

func cutParameters(path string) string {
	segments := strings.Split(path, "/")
	for i := range segments {
		segments[i], _, _ = strings.Cut(segments[i], ";")
	}
	return strings.Join(segments, "/")
}
