package route

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"sluice/proxy/request"
)

// An entry is a Route prepared for matching.
type entry struct {
	*Route
	position int // in the config
	rank     int // among all routes; the most specific has 0
	host     string
	segments []segment
	methods  []string // in upper case
}

// A segment is one part of a route's path.
type segment struct {
	written string // as in the config
	escaped string // as a client sends it
	folded  string // in the loose reading
}

func (s *segment) isStar() bool { return s.written == "*" }

// newEntry prepares a route that checkRoute has passed.
func newEntry(r *Route, position int) *entry {
	prepared := &entry{Route: r, position: position, host: request.HostName(r.Host), segments: splitPath(r.Path)}
	for _, method := range r.Methods {
		prepared.methods = append(prepared.methods, strings.ToUpper(method))
	}
	return prepared
}

func splitPath(path string) []segment {
	var segments []segment
	for written := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' }) {
		decoded, _ := url.PathUnescape(written) // checkPath has passed it
		segments = append(segments, segment{
			written: written,
			escaped: (&url.URL{Path: decoded}).EscapedPath(),
			folded:  strings.Map(request.FoldRune, decoded),
		})
	}
	return segments
}

// takes reports whether the route is for a method, which is in upper case.
func (r *entry) takes(method string) bool {
	return len(r.methods) == 0 || slices.Contains(r.methods, method) ||
		method == http.MethodHead && slices.Contains(r.methods, http.MethodGet)
}

// matchesAsSent reports whether a raw path starts with the route's, byte for byte.
func (r *entry) matchesAsSent(path string) bool {
	rest := path[1:]
	for i := range r.segments {
		var sent string
		sent, rest, _ = strings.Cut(rest, "/")
		if s := &r.segments[i]; sent == "" || sent == "." || !s.isStar() && sent != s.written && sent != s.escaped {
			return false
		}
	}
	return true
}

// bySpecificity orders routes from the most specific to the least. Among
// routes that one request can match, the config's order plays no part.
func bySpecificity(a, b *entry) int {
	return cmp.Or(
		trueFirst(a.host != "", b.host != ""),
		trueFirst(!strings.HasPrefix(a.host, "*"), !strings.HasPrefix(b.host, "*")),
		cmp.Compare(len(b.host), len(a.host)),
		byPathSpecificity(a, b),
		trueFirst(slices.Contains(a.methods, http.MethodHead), slices.Contains(b.methods, http.MethodHead)),
		cmp.Compare(a.Query, b.Query),
	)
}

// byPathSpecificity is bySpecificity without hosts and tie-breaks.
func byPathSpecificity(a, b *entry) int {
	return cmp.Or(
		cmp.Compare(len(b.segments), len(a.segments)),
		slices.CompareFunc(a.segments, b.segments, func(x, y segment) int { return trueFirst(!x.isStar(), !y.isStar()) }),
		trueFirst(a.Query != "", b.Query != ""),
		trueFirst(len(a.methods) > 0, len(b.methods) > 0),
	)
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}

// tiesWith reports whether only their query parameters tell two routes apart.
// A request with both parameters could mean either.
func (r *entry) tiesWith(other *entry) bool {
	return r.Query != "" && other.Query != "" && r.Query != other.Query && r.host == other.host &&
		slices.EqualFunc(r.segments, other.segments, func(a, b segment) bool { return a.folded == b.folded })
}
