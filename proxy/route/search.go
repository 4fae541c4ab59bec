package route

import (
	"slices"
	"strings"

	"sluice/proxy/request"
)

// A request can be built to have very many readings. Past these bounds, which
// no honest one comes near, it is refused.
const (
	maxSteps = 4096
	maxFound = 128
)

// A Search finds every route that a request matches in some backend's reading
// of it: the loose one, the path as sent, or any mixture of the two. The zero
// value is ready, and reusing one saves allocations.
type Search struct {
	path  loosePath
	found []*entry // from the most specific to the least

	binding               []int
	steps                 int
	reached, active, next []*node
}

// run searches for s.path. It reports false if the request is past the bounds.
func (s *Search) run(x *Index, host, method, query string) bool {
	s.found, s.reached, s.steps = s.found[:0], s.reached[:0], 0
	s.active = append(s.active[:0], x.anyHost)
	if x.hosts != nil {
		host = request.HostName(host)
		s.active = addNode(s.active, x.hosts[host])
		for i := max(0, len(host)-x.longestSuffix); i < len(host); i++ {
			if host[i] == '.' {
				s.active = addNode(s.active, x.hosts[host[i:]])
			}
		}
	}
	s.reached = append(s.reached, s.active...)
	if !s.walk() {
		return false
	}
	for _, n := range s.reached {
		s.collect(n.routes, method)
		for rest := query; n.byQuery != nil && rest != "" && len(s.found) <= maxFound; {
			var field string
			field, rest = request.CutField(rest)
			name, _, _ := strings.Cut(field, "=")
			s.collect(n.byQuery[request.LooseName(name)], method)
		}
	}
	slices.SortFunc(s.found, func(a, b *entry) int { return a.rank - b.rank })
	return len(s.found) <= maxFound
}

// walk follows the path down from the active nodes, all readings at once.
func (s *Search) walk() bool {
	for _, p := range s.path.pieces {
		if s.steps += len(s.active); len(s.active) == 0 || s.steps > maxSteps {
			break
		}
		s.next = s.next[:0]
		for _, n := range s.active {
			if p.optional || p.joined && n.isStar {
				s.next = addNode(s.next, n)
			}
			for _, child := range [...]*node{n.children[string(s.path.textOf(p))], n.star} {
				s.next, s.reached = addNode(s.next, child), addNode(s.reached, child)
			}
		}
		s.active, s.next = s.next, s.active
	}
	return s.steps <= maxSteps
}

func (s *Search) collect(routes []*entry, method string) {
	for _, r := range routes {
		if r.takes(method) && !slices.Contains(s.found, r) {
			s.found = append(s.found, r)
		}
	}
}

func addNode(nodes []*node, n *node) []*node {
	if n == nil || slices.Contains(nodes, n) {
		return nodes
	}
	return append(nodes, n)
}
