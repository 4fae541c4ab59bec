package policy

import (
	"slices"
	"strconv"
	"strings"
)

// StatusRange is the HTTP statuses From to To, both included.
type StatusRange struct{ From, To int }

// Statuses is a set of HTTP statuses.
type Statuses []StatusRange

// Has reports whether the status is in the set.
func (s Statuses) Has(status int) bool {
	return slices.ContainsFunc(s, func(r StatusRange) bool { return r.From <= status && status <= r.To })
}

// String lists the set: "302, 500-599".
func (s Statuses) String() string {
	words := make([]string, len(s))
	for i, r := range s {
		if words[i] = strconv.Itoa(r.From); r.To != r.From {
			words[i] += "-" + strconv.Itoa(r.To)
		}
	}
	return strings.Join(words, ", ")
}
