// Package cost finds what a request really cost in its response, as a limit's cost_from says.
package cost

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// Source is a value of cost_from, or the sum of several. It is safe for concurrent use.
type Source interface {
	// String returns the source as a config spells it. Those of a sum are joined by " + ".
	String() string
	// Describe returns what is charged, as words that fit into a sentence.
	Describe() string
	// Hidden returns the canonical names of the headers and trailers that the client must not get.
	Hidden() []string
	// ReadsBody reports whether the meter needs the body, uncompressed and to its end.
	ReadsBody() bool
	// Meter starts on one response. It does not keep the header, so Hidden's names may be deleted next.
	Meter(header http.Header) Meter
}

// Meter finds the cost of one response. It is not safe for concurrent use.
type Meter interface {
	// Write takes the body, in pieces cut anywhere. It never fails and keeps no reference to them.
	// The caller may leave it out unless the source reads the body.
	io.Writer
	// Finish returns the cost, from 0 to Max, or false if it is missing or unreadable.
	// The meter is recycled, and must not be used again.
	Finish(End) (cost int64, ok bool)
}

// End is what is known once a response has ended.
type End struct {
	Trailer  http.Header
	BodySize int64
	// Duration is the time that the backend took.
	Duration time.Duration
}

// Parse returns the sum of one or more values of cost_from.
func Parse(values ...string) (Source, error) {
	var sources sum
	for _, value := range values {
		source, err := parseOne(value)
		if err == nil {
			sources, err = sources.with(source)
		}
		if err != nil {
			return nil, fmt.Errorf("%q %w", value, err)
		}
	}
	switch len(sources) {
	case 0:
		return nil, fmt.Errorf("the list is empty; write %s", forms)
	case 1:
		return sources[0], nil
	}
	return sources, nil
}

const forms = "header:NAME, json:PATH, bytes or time"

func parseOne(value string) (Source, error) {
	kind, argument, hasArgument := strings.Cut(value, ":")
	switch kind = strings.TrimSpace(kind); {
	case kind == "header":
		return parseHeader(strings.TrimSpace(argument))
	case kind == "json":
		return parseJSON(argument)
	case kind == "bytes" && !hasArgument:
		return bodySize{}, nil
	case kind == "time" && !hasArgument:
		return backendTime{}, nil
	}
	return nil, fmt.Errorf("is not a source of costs; write %s", forms)
}
