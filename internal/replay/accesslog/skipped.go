package accesslog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"sluice/internal/terminal"
)

const (
	maxSamples   = 5   // unreadable lines that the report shows
	sampleLength = 100 // characters of each
)

// Unreadable is a line that was skipped.
type Unreadable struct {
	File   string `json:"file"`
	Line   int64  `json:"line"`
	Reason string `json:"reason"`
	Text   string `json:"text"` // its start, with unprintable characters escaped
}

func (u Unreadable) String() string {
	return fmt.Sprintf("%s:%d: %s: %s", terminal.Escape(u.File), u.Line, u.Reason, u.Text)
}

// skippedLines counts lines of one log, and keeps the first few.
type skippedLines struct {
	count   int64
	samples []Unreadable
}

func (s *skippedLines) add(file string, line int64, text string, why error) {
	s.count++
	if len(s.samples) < maxSamples {
		s.samples = append(s.samples, Unreadable{File: file, Line: line, Reason: why.Error(), Text: excerpt(text)})
	}
}

func (s *skippedLines) merge(other skippedLines) {
	s.count += other.count
	s.samples = append(s.samples, other.samples...)
	slices.SortFunc(s.samples, func(a, b Unreadable) int { return cmp.Compare(a.Line, b.Line) })
}

// excerpt returns the start of a line, fit to print.
func excerpt(text string) string {
	shown := []rune(terminal.Escape(strings.TrimRight(text[:min(len(text), utf8.UTFMax*sampleLength)], "\r\n")))
	if len(shown) > sampleLength {
		return string(shown[:sampleLength]) + "…"
	}
	return string(shown)
}
