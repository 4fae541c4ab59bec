package cost

import (
	"errors"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// headerSource is the source "header:NAME".
type headerSource struct {
	ignoresBody
	name string // canonical
	// hidden holds the name, so that Hidden allocates nothing.
	hidden []string
}

func parseHeader(name string) (Source, error) {
	if !httpguts.ValidHeaderFieldName(name) {
		return nil, errors.New("needs a header's name, as in header:X-Cost")
	}
	name = http.CanonicalHeaderKey(name)
	if name == "Content-Length" {
		return nil, errors.New("would hide the body's length from the client; write bytes")
	}
	return &headerSource{name: name, hidden: []string{name}}, nil
}

func (s *headerSource) String() string   { return "header:" + s.name }
func (s *headerSource) Describe() string { return "the response's header or trailer " + s.name }
func (s *headerSource) Hidden() []string { return s.hidden }

func (s *headerSource) Meter(header http.Header) Meter {
	return &headerMeter{source: s, inHeader: s.read(header)}
}

// read sums the field's values, whether they are on several lines or joined by commas.
func (s *headerSource) read(fields http.Header) amount {
	var total amount
	for _, line := range fields[s.name] {
		for value := range strings.SplitSeq(line, ",") {
			total = total.plus(parseAmount(strings.TrimSpace(value)))
		}
	}
	return total
}

type headerMeter struct {
	ignoresBody
	source   *headerSource
	inHeader amount
}

// Finish prefers the trailer, because the backend knew more when it sent that.
func (m *headerMeter) Finish(end End) (int64, bool) {
	if inTrailer := m.source.read(end.Trailer); inTrailer != (amount{}) {
		return inTrailer.cost()
	}
	return m.inHeader.cost()
}
