package condition

import (
	"crypto/subtle"
	"strings"
)

// A glob is a pattern in which * is any text, cut at its stars.
type glob []string

// A pattern is a glob that can be matched with or without case.
type pattern struct{ exact, folded glob }

func patternOf(s string) pattern { return pattern{strings.Split(s, "*"), strings.Split(fold(s), "*")} }

// matches takes time in proportion to the text, since it never backtracks.
func (g glob) matches(s string) bool {
	last := len(g) - 1
	if last == 0 { // the pattern may be a secret
		return len(s) == len(g[0]) && subtle.ConstantTimeCompare([]byte(s), []byte(g[0])) == 1
	}
	s, ok := strings.CutPrefix(s, g[0])
	for i := 1; ok && i < last; i++ {
		_, s, ok = strings.Cut(s, g[i])
	}
	return ok && strings.HasSuffix(s, g[last])
}

// readings gathers the ways in which backends read one value, and gives the result.
type readings struct {
	pattern   *pattern
	present   bool // every backend finds the value
	matched   bool // in some reading
	unmatched bool // in some reading
}

// add takes a reading that must match for the result to be Always.
func (r *readings) add(value string) {
	if r.pattern.exact.matches(value) {
		r.matched = true
		return
	}
	r.unmatched = true
	r.addLenient(value)
}

// addLenient takes a reading that forgives a misspelling. It can only make the result Sometimes.
func (r *readings) addLenient(value string) {
	r.matched = r.matched || r.pattern.folded.matches(fold(value))
}

func (r *readings) result() Result {
	switch {
	case !r.matched:
		return Never
	case r.present && !r.unmatched:
		return Always
	}
	return Sometimes
}
