package route

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"sluice/proxy/request"
)

// A Problem is a fault in a route, or with Warning a likely mistake.
type Problem struct {
	Route   int    // an index of the routes checked
	Setting string // as the config spells it
	Text    string
	Warning bool
}

// Check finds routes that cannot match, pairs that match the same
// requests, and hosts' routes that hide a route without a host.
func Check(routes []Route) []Problem {
	prepared, problems := prepareRoutes(routes)
	return slices.Concat(problems, findOddMethods(prepared), findHidden(prepared))
}

// usualMethods are those of HTTP, WebDAV and caches.
var usualMethods = strings.Fields(`GET HEAD POST PUT PATCH DELETE OPTIONS TRACE QUERY PURGE BAN LINK UNLINK
	PROPFIND PROPPATCH MKCOL MKCALENDAR COPY MOVE LOCK UNLOCK REPORT SEARCH ACL`)

// findOddMethods warns because a misspelt method takes a route's limits off without a sign.
func findOddMethods(routes []*entry) (warnings []Problem) {
	for _, r := range routes {
		for _, method := range r.methods {
			if !slices.Contains(usualMethods, method) {
				warnings = append(warnings, Problem{Route: r.position, Setting: "methods", Warning: true, Text: fmt.Sprintf(
					"%q is not a usual method, so the route may never match: check its spelling, or leave methods out for all", method)})
			}
		}
	}
	return warnings
}

// prepareRoutes returns the routes that are well formed, and all faults.
func prepareRoutes(routes []Route) (prepared []*entry, problems []Problem) {
	taken := map[shape]*entry{}
	for i := range routes {
		if faults := checkRoute(&routes[i], i); faults != nil {
			problems = append(problems, faults...)
			continue
		}
		r := newEntry(&routes[i], i)
		prepared = append(prepared, r)
		for _, s := range r.shapes() {
			if other := taken[s]; other != nil && other != r {
				problems = append(problems, Problem{Route: i, Setting: "path", Text: fmt.Sprintf(
					"route %s matches the same requests as route %s: remove one, or give it another host, path, query or methods",
					r.Label(), other.Label())})
				break
			}
			taken[s] = r
		}
	}
	return prepared, problems
}

func checkRoute(r *Route, position int) (problems []Problem) {
	add := func(setting, value, problem string) {
		if problem != "" {
			problems = append(problems, Problem{Route: position, Setting: setting, Text: fmt.Sprintf("%q %s", value, problem)})
		}
	}
	add("host", r.Host, checkHost(r.Host))
	add("path", r.Path, checkPath(r.Path))
	if strings.ContainsAny(r.Query, "?=&;#%+ ") {
		add("query", r.Query, "is not a parameter's name: give the name alone, such as export")
	}
	for _, method := range r.Methods {
		add("methods", method, checkMethod(method))
	}
	return problems
}

// CheckHost says why a text cannot be a route's host.
func CheckHost(host string) error { return asError(host, checkHost(host)) }

// CheckMethod says why a text cannot be one of a route's methods.
func CheckMethod(method string) error { return asError(method, checkMethod(method)) }

func asError(value, problem string) error {
	if problem == "" {
		return nil
	}
	return fmt.Errorf("%q %s", value, problem)
}

func checkMethod(method string) string {
	if method == "*" || !httpguts.ValidHeaderFieldName(method) {
		return "is not a method: write a list such as [GET, POST], or leave methods out for all"
	}
	return ""
}

func checkHost(host string) string {
	if inner, ok := strings.CutPrefix(host, "["); ok {
		if _, err := netip.ParseAddr(strings.TrimSuffix(inner, "]")); err == nil && strings.HasSuffix(inner, "]") {
			return ""
		}
	}
	name := strings.TrimSuffix(strings.TrimPrefix(host, "*."), ".")
	foreign := func(r rune) bool { return r > '~' || !request.Alphanumeric(byte(r)) && !strings.ContainsRune("-_.", r) }
	switch {
	case host == "":
		return ""
	case strings.ContainsAny(host, ":/"):
		return "is more than a host: leave out the scheme, port and path, as in example.com"
	case strings.Contains(name, "*"):
		return "has a misplaced *: write *.example.com, or leave host out for all"
	case strings.ContainsFunc(name, foreign) || slices.Contains(strings.Split(name, "."), ""):
		return "is not a host name: write one name such as example.com, an international one in its xn-- form"
	}
	return ""
}

func checkPath(path string) string {
	var loose loosePath
	switch lower := strings.ToLower(path); {
	case path == "":
		return ""
	case path[0] == '^' || path[0] == '~' || strings.HasSuffix(path, "$"):
		return "looks like a regular expression: write the leading segments, with * for any one, as in /users/*/keys"
	case path[0] == '*' && strings.Trim(path, "*") != "" && path[1] != '/':
		return fmt.Sprintf("is a pattern, and a route takes whole segments: give a limit the condition when: {path: %q}", path)
	case path[0] != '/':
		return "does not start with a slash: write /" + path
	case strings.ContainsAny(path, "?#"):
		return "is more than a path: to match a parameter, name it in query"
	case strings.ContainsAny(path, `\;`) || strings.Contains(lower, "%2f") || strings.Contains(lower, "%5c") || strings.Contains(lower, "%3b"):
		return `can never match: requests are read with \ and %2F as /, and without ;parameters`
	case !loose.read(path) || slices.ContainsFunc(splitPath(path), func(s segment) bool { return s.folded == "." }):
		return "can never match: remove . and .. segments, and write a percent sign as %25"
	}
	for _, s := range splitPath(path) {
		if strings.ContainsAny(s.written[:1], ":{<") {
			return fmt.Sprintf("has the placeholder %q, which would match only itself: write * for any one segment, or percent-encode it", s.written)
		}
		if !s.isStar() && strings.Contains(s.written, "*") {
			return fmt.Sprintf("has a * inside a segment, but here * is one whole segment and a path covers all below it: for a pattern, give a limit when: {path: %q}", path)
		}
	}
	return ""
}

// Two routes with a shape in common match the same requests equally well.
type shape struct{ host, path, query, method string }

func (r *entry) shapes() []shape {
	s := shape{host: r.host, query: r.Query}
	for _, segment := range r.segments {
		s.path += "/" + segment.folded
	}
	if len(r.methods) == 0 {
		return []shape{s}
	}
	shapes := make([]shape, len(r.methods))
	for i, method := range r.methods {
		s.method = method
		shapes[i] = s
	}
	return shapes
}
