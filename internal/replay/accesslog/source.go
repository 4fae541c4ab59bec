package accesslog

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sluice/internal/terminal"
)

const (
	maxLine      = 64 << 10
	maxSamples   = 5   // unreadable lines that the report shows
	sampleLength = 100 // characters of each
)

// KnownFormats is the help that follows an error about a log's format.
const KnownFormats = `replay reads these formats, plain or gzipped:
  Common    203.0.113.7 - - [02/Jan/2026:15:04:05 +0000] "GET /path HTTP/1.1" 200 512
  Combined  the same with more fields after it, and perhaps a virtual host before it
  Sluice    its own log, written with log: {format: json, access: all}`

// progress counts the input so far, for another goroutine to display.
type progress struct{ bytes, requests atomic.Int64 }

type countingReader struct {
	io.Reader
	progress *progress
}

func (r countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.progress.bytes.Add(int64(n))
	return n, err
}

// A source gives the requests of one log, and counts its other lines.
type source struct {
	LogSummary
	text     *bufio.Scanner
	progress *progress
	parser   parser

	continued, unfinished bool // the text in hand lacks the start, or the end, of its line

	lines, skipped int64
	samples        []Unreadable
}

func openSource(log Log, m *progress) (*source, error) {
	raw := bufio.NewReaderSize(countingReader{log.Reader, m}, 32<<10)
	var r io.Reader = raw
	magic, err := raw.Peek(2)
	if string(magic) == "\x1f\x8b" {
		r, err = gzip.NewReader(raw)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("cannot read %s: %w", log.Name, err)
	}
	text := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	s := &source{LogSummary: LogSummary{Name: log.Name}, text: bufio.NewScanner(text), progress: m}
	s.text.Buffer(nil, maxLine)
	s.text.Split(s.split)
	return s, nil
}

// split finds a line that ends in LF, CRLF or CR. One that is too long comes in
// pieces, where the Scanner would give up.
func (s *source) split(data []byte, atEOF bool) (advance int, text []byte, err error) {
	text, _, ended := bytes.Cut(data, []byte("\n"))
	if i := bytes.IndexByte(text, '\r'); i >= 0 && i < len(text)-1 {
		text, ended = text[:i], true
	}
	ended = ended || atEOF && len(data) > 0
	if !ended && len(data) < maxLine {
		return 0, nil, nil
	}
	s.continued, s.unfinished = s.unfinished, !ended
	return min(len(text)+1, len(data)), text, nil
}

// next reads the next request into l. It returns io.EOF after the last.
func (s *source) next(l *line) error {
	for s.text.Scan() {
		if !s.continued && s.accept(s.text.Bytes(), l) {
			return nil
		}
	}
	if err := s.text.Err(); err != nil {
		return fmt.Errorf("cannot read %s after line %d: %w", s.Name, s.lines, err)
	}
	return s.end()
}

// accept reports whether text is a request.
func (s *source) accept(text []byte, l *line) bool {
	s.lines++
	err := errTooLong
	if !s.unfinished {
		err = s.parser.parse(text, l)
	}
	if err != nil {
		if !errors.Is(err, errNoRequest) {
			s.skip(text, err)
		}
		return false
	}
	s.Requests++
	s.progress.requests.Add(1)
	if l.overLimit {
		s.OverLimit++
	}
	return true
}

func (s *source) skip(text []byte, why error) {
	s.skipped++
	if len(s.samples) < maxSamples {
		s.samples = append(s.samples, Unreadable{File: s.Name, Line: s.lines, Reason: why.Error(), Text: excerpt(text)})
	}
}

// end returns io.EOF, unless the log has unreadable lines and no other. A log
// that is merely empty is usual just after a rotation.
func (s *source) end() error {
	if s.Requests > 0 || s.skipped == 0 {
		return io.EOF
	}
	return fmt.Errorf("%s has no readable line\n  %s\n%s", s.Name, s.samples[0], KnownFormats)
}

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

// excerpt returns the start of a line, fit to print.
func excerpt(text []byte) string {
	shown := []rune(terminal.Escape(strings.TrimRight(string(text[:min(len(text), utf8.UTFMax*sampleLength)]), "\r\n")))
	if len(shown) > sampleLength {
		return string(shown[:sampleLength]) + "…"
	}
	return string(shown)
}
