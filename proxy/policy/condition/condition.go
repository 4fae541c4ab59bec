// Package condition tests requests against what a config says of them: when,
// unless, and the lists of blocked, exempt and priority clients.
//
// Backends read one request in different ways, so a test has three results.
// What counts against a client applies if any reading matches, and what counts
// in its favour only if every reading does.
package condition

import (
	"strings"

	"sluice/proxy/request"
)

// A Result says in which readings of a request a condition holds.
type Result uint8

// The results, from the weakest to the strongest.
const (
	Never Result = iota
	Sometimes
	Always
)

func certainly(holds bool) Result {
	if holds {
		return Always
	}
	return Never
}

// A Condition is a statement about a request. It is safe for concurrent use.
type Condition interface {
	Test(s *Subject) Result
	// String says in plain words what the condition tests.
	String() string
}

// All holds when all of its conditions do.
type All []Condition

func (all All) Test(s *Subject) Result {
	result := Always
	for _, c := range all {
		if result = min(result, c.Test(s)); result == Never {
			break
		}
	}
	return result
}

func (all All) String() string { return join(all, " and ") }

// Any holds when one of its conditions does, and so never when it is empty.
type Any []Condition

func (list Any) Test(s *Subject) Result {
	result := Never
	for _, c := range list {
		if result = max(result, c.Test(s)); result == Always {
			break
		}
	}
	return result
}

func (list Any) String() string { return join(list, " or ") }

// Simplified returns the only condition of a list of one, and otherwise the list.
func Simplified[List interface {
	All | Any
	Condition
}](list List) Condition {
	if len(list) == 1 {
		return list[0]
	}
	return list
}

func join(conditions []Condition, separator string) string {
	words := make([]string, len(conditions))
	for i, c := range conditions {
		words[i] = c.String()
		if len(conditions) > 1 && len(partsOf(c)) > 1 {
			words[i] = "(" + words[i] + ")"
		}
	}
	return strings.Join(words, separator)
}

func partsOf(c Condition) []Condition {
	switch c := c.(type) {
	case All:
		return c
	case Any:
		return c
	}
	return nil
}

// fieldsOf returns the conditions in c that have no parts, however deep they stand.
func fieldsOf(c Condition) (fields []Condition) {
	parts := partsOf(c)
	if parts == nil {
		return []Condition{c}
	}
	for _, part := range parts {
		fields = append(fields, fieldsOf(part)...)
	}
	return fields
}

// Places returns the headers, query parameters and cookies that a condition reads.
func Places(c Condition) (places []request.Place) {
	for _, field := range fieldsOf(c) {
		if reader, ok := field.(interface{ place() request.Place }); ok {
			places = append(places, reader.place())
		}
	}
	return places
}

// header returns the place of a header whose name is known to be valid.
func header(name string) request.Place {
	place, _ := request.ParseHeader(name)
	return place
}
