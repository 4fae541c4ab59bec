package condition

import (
	"strings"

	"sluice/proxy/identity"
	"sluice/proxy/request"
)

// A Subject is the request that conditions test. It keeps what several of them
// need, so that this is worked out once. Reusing one saves allocations.
type Subject struct {
	request *request.Request
	client  *identity.Client

	paths     lazy[text]   // the readings of the path
	agents    lazy[string] // the User-Agents, without case
	respelled lazy[string] // the names of headers with punctuation other than dashes
}

// Reset makes s stand for a request from a client.
func (s *Subject) Reset(r *request.Request, client *identity.Client) {
	s.request, s.client = r, client
	s.paths.known, s.agents.known, s.respelled.known = false, false, false
}

// lazy is a list that is made when it is first needed.
type lazy[T any] struct {
	known bool
	items []T
}

func (l *lazy[T]) get(s *Subject, appendItems func([]T, *Subject) []T) []T {
	if !l.known {
		clear(l.items)
		l.known, l.items = true, appendItems(l.items[:0], s)
	}
	return l.items
}

// headerLines calls visit with each line that some backend takes for the header
// of that canonical name. Exact is false for a line under another spelling.
func (s *Subject) headerLines(name string, visit func(line string, exact bool)) {
	for _, line := range s.request.Header[name] {
		visit(line, true)
	}
	for _, other := range s.respelled.get(s, appendRespelled) {
		if other != name && request.SameHeader(other, name) {
			for _, line := range s.request.Header[other] {
				visit(line, false)
			}
		}
	}
}

func appendRespelled(names []string, s *Subject) []string {
	for name := range s.request.Header {
		if request.Respelled(name) {
			names = append(names, name)
		}
	}
	return names
}

// A text is a string together with its form without case.
type text struct{ exact, folded string }

func textOf(s string) text { return text{s, fold(s)} }

func fold(s string) string {
	for i := range len(s) {
		if s[i] >= 0x80 {
			return strings.Map(request.FoldRune, s)
		}
	}
	return strings.ToLower(s) // the same for ASCII, and faster
}
