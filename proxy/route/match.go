package route

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"sluice/proxy/request"
)

// A Match is where a request belongs. Routes are given by their position in the
// list that the Index was made from. It is valid until its Search is used again.
type Match struct {
	// Binding holds the routes whose limits the request meets. That is the chosen
	// route alone, unless backends could differ on which route is meant.
	Binding   []int
	KeyMode   KeyMode // the strictest among those routes
	Method    string  // in upper case; for a preflight, the one that it asks about
	Preflight bool

	chosen *entry
	target string // in origin form
	path   *loosePath
}

// Find matches a request. It reports false if the request has no path that can be read safely.
func (x *Index) Find(r *request.Request, s *Search) (Match, bool) {
	target, hasPath := r.OriginForm()
	m := Match{Method: strings.ToUpper(r.Method), target: target, path: &s.path}
	if asked := r.PreflightMethod(); asked != "" {
		m.Method, m.Preflight = asked, true
	} else if m.Method == http.MethodConnect {
		return m, false
	}
	path, query, _ := strings.Cut(target, "?")
	if !hasPath || !s.path.read(path) || !s.run(x, r.Host, m.Method, query) {
		return m, false
	}
	s.binding = s.binding[:0]
	for _, r := range m.choose(s.found, path, query) {
		s.binding = append(s.binding, r.position)
	}
	m.Binding = s.binding
	return m, true
}

// choose picks the route from those found, and returns the routes that bind the request.
func (m *Match) choose(found []*entry, path, query string) []*entry {
	matches := func(r *entry) bool {
		_, ok := m.path.cut(r.segments)
		return ok && (r.Query == "" || hasParameter(query, r.Query))
	}
	chosen := slices.IndexFunc(found, matches)
	if chosen < 0 {
		return nil
	}
	m.chosen = found[chosen]
	certain := chosen == 0 && m.chosen.matchesAsSent(path) && !slices.ContainsFunc(found[1:], m.chosen.tiesWith)
	for _, r := range found {
		m.KeyMode = max(m.KeyMode, r.APIKey)
		if certain && r.APIKey != KeyInherit && (r == m.chosen || matches(r)) {
			break
		}
	}
	if certain {
		return found[:1]
	}
	return found
}

// hasParameter reports whether a query has the parameter by the standard reading.
func hasParameter(query, name string) bool {
	for field := range strings.SplitSeq(query, "&") {
		if raw, _, _ := strings.Cut(field, "="); request.Unescape(raw) == name {
			return true
		}
	}
	return false
}

// Chosen returns the route whose backend gets the request, if any matches.
func (m *Match) Chosen() (position int, ok bool) {
	if m.chosen == nil {
		return 0, false
	}
	return m.chosen.position, true
}

// StrippedPrefix returns what BackendTarget lacks, spelled as in the route and not
// as by the client, since backends put it in their links and redirects.
func (m *Match) StrippedPrefix() (prefix string) {
	if !m.chosen.StripPrefix {
		return ""
	}
	for i, s := range m.chosen.segments {
		if s.isStar() {
			s.escaped = url.PathEscape(m.path.sent(m.target, m.chosen.segments[:i+1]))
		}
		prefix += "/" + s.escaped
	}
	return prefix
}

// BackendTarget returns the request target that the chosen route's backend gets.
func (m *Match) BackendTarget() string {
	if m.chosen.StripPrefix {
		return m.path.strip(m.target, m.chosen.segments)
	}
	return m.target
}
