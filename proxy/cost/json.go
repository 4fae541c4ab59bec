package cost

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// jsonSource is the source "json:PATH", or the sum of several. Each is a term. A term may be several
// paths joined by "|", for an API that has one number in several places; the last value of any counts.
type jsonSource struct {
	terms []string
	// written holds the terms' paths as text, and paths what the scanner follows.
	written []string
	paths   []path
}

// parseJSON reads one term, or several as "[a,b]".
func parseJSON(text string) (Source, error) {
	terms := []string{strings.TrimSpace(text)}
	if list := terms[0]; strings.HasPrefix(list, "[") && strings.HasSuffix(list, "]") {
		terms = strings.Split(list[1:len(list)-1], ",")
	}
	s := new(jsonSource)
	return s, s.add(terms...)
}

func (s *jsonSource) add(terms ...string) error {
	for _, term := range terms {
		first := len(s.written)
		for text := range strings.SplitSeq(term, "|") {
			if err := s.addPath(strings.TrimSpace(text)); err != nil {
				return err
			}
		}
		s.terms = append(s.terms, strings.Join(s.written[first:], "|"))
	}
	return nil
}

// addPath adds a path to the term that is being added.
func (s *jsonSource) addPath(text string) error {
	p, err := parsePath(text)
	switch {
	case err != nil:
		return err
	case slices.Contains(s.written, text):
		return errTwice
	case len(s.written) == maxPaths:
		return fmt.Errorf("makes more than %d paths", maxPaths)
	}
	p.term = len(s.terms)
	s.written, s.paths = append(s.written, text), append(s.paths, p)
	if streamed, ok := p.inStreamedArray(); ok {
		s.paths = append(s.paths, streamed)
	}
	return nil
}

func (s *jsonSource) String() string   { return "json:" + strings.Join(s.terms, " + json:") }
func (s *jsonSource) Hidden() []string { return nil }
func (s *jsonSource) ReadsBody() bool  { return true }

func (s *jsonSource) Describe() string {
	return strings.ReplaceAll(strings.Join(s.terms, " plus "), "|", " or ") + " in the response's JSON"
}

var jsonMeters = sync.Pool{New: func() any { return new(jsonMeter) }}

func (s *jsonSource) Meter(header http.Header) Meter {
	if slices.ContainsFunc(header["Content-Encoding"], isCompression) {
		return unreadableMeter{}
	}
	mediaType, _, _ := strings.Cut(header.Get("Content-Type"), ";")
	m := jsonMeters.Get().(*jsonMeter)
	*m = jsonMeter{isEventStream: strings.EqualFold(strings.TrimSpace(mediaType), "text/event-stream")}
	m.scanner.tally.paths = s.paths
	return m
}

func isCompression(encoding string) bool {
	return encoding != "" && !strings.EqualFold(encoding, "identity")
}

// jsonMeter has a fixed size, whatever the body holds.
type jsonMeter struct {
	isEventStream bool
	events        eventStream
	scanner       scanner
}

func (m *jsonMeter) Write(p []byte) (int, error) {
	if m.isEventStream {
		m.events.write(p, &m.scanner)
	} else {
		m.scanner.write(p)
	}
	return len(p), nil
}

// Finish takes no cost from a body that holds other text beside JSON, because a client may have
// chosen that text. An event stream may have such events, as OpenAI's "[DONE]".
func (m *jsonMeter) Finish(End) (int64, bool) {
	defer jsonMeters.Put(m)
	if m.scanner.state == notJSON && !m.isEventStream {
		return 0, false
	}
	return m.scanner.tally.total().cost()
}

type unreadableMeter struct{ ignoresBody }

func (unreadableMeter) Finish(End) (int64, bool) { return 0, false }
