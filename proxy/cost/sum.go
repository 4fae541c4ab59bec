package cost

import (
	"errors"
	"net/http"
	"slices"
	"strings"
)

// sum is a list of sources. Its cost is missing if that of any source is. All its JSON paths are one
// source, so that the body is scanned once and a path may be absent.
type sum []Source

var errTwice = errors.New("is given twice, and would be charged twice")

func (s sum) with(added Source) (sum, error) {
	for _, source := range s {
		existing, bothJSON := source.(*jsonSource)
		if more, ok := added.(*jsonSource); bothJSON && ok {
			return s, existing.add(more.terms...)
		}
		if source.String() == added.String() {
			return nil, errTwice
		}
	}
	return append(s, added), nil
}

func (s sum) String() string   { return s.join(Source.String, " + ") }
func (s sum) Describe() string { return s.join(Source.Describe, " plus ") }
func (s sum) ReadsBody() bool  { return slices.ContainsFunc(s, Source.ReadsBody) }

func (s sum) join(text func(Source) string, separator string) string {
	texts := make([]string, len(s))
	for i, source := range s {
		texts[i] = text(source)
	}
	return strings.Join(texts, separator)
}

func (s sum) Hidden() []string {
	var names []string
	for _, source := range s {
		names = append(names, source.Hidden()...)
	}
	return names
}

func (s sum) Meter(header http.Header) Meter {
	meters := make(sumMeter, len(s))
	for i, source := range s {
		meters[i] = source.Meter(header)
	}
	return meters
}

type sumMeter []Meter

func (m sumMeter) Write(p []byte) (int, error) {
	for _, meter := range m {
		_, _ = meter.Write(p) // a meter never fails
	}
	return len(p), nil
}

func (m sumMeter) Finish(end End) (int64, bool) {
	total, complete := int64(0), true
	for _, meter := range m {
		cost, ok := meter.Finish(end)
		total, complete = total+cost, complete && ok
	}
	if !complete {
		return 0, false
	}
	return whole(total)
}
