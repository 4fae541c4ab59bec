package route

import (
	"fmt"
	"slices"
)

// findHidden warns, once for each, of hosts' routes that take the requests of
// a more specific route without a host. Repeating that route for the host
// shows that it was not forgotten.
func findHidden(routes []*entry) (warnings []Problem) {
	var hostless []*entry
	repeated := map[shape]bool{}
	for _, r := range routes {
		if r.host == "" {
			hostless = append(hostless, r)
		}
		for _, s := range r.shapes() {
			repeated[s] = true
		}
	}
	for _, r := range routes {
		if r.host == "" {
			continue
		}
		forgotten := func(s shape) bool { s.host = r.host; return !repeated[s] }
		for _, other := range hostless {
			if r.hides(other) && slices.ContainsFunc(other.shapes(), forgotten) {
				warnings = append(warnings, Problem{Route: r.position, Setting: "host", Warning: true, Text: fmt.Sprintf(
					"route %s hides route %s, whose limits and backend do not apply on %s: repeat that route with this host if they should",
					r.Label(), other.Label(), r.Host)})
				break
			}
		}
	}
	return warnings
}

// hides reports whether, hosts aside, other is more specific than r and shares requests with it.
func (r *entry) hides(other *entry) bool {
	if len(other.segments) < len(r.segments) {
		return false
	}
	for i := range r.segments {
		if a, b := &r.segments[i], &other.segments[i]; a.folded != b.folded && !a.isStar() && !b.isStar() {
			return false
		}
	}
	return byPathSpecificity(other, r) < 0 && (len(other.methods) == 0 || slices.ContainsFunc(other.methods, r.takes))
}
