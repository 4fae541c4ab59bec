package accesslog

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sluice/internal/replay/logformat"
)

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
	parser   logformat.Parser

	continued, unfinished bool // the text in hand lacks the start, or the end, of its line

	lines     int64
	own       bool // some request is from Sluice's own log
	skipped   skippedLines
	messages  skippedLines // lines that are harmless if the log is Sluice's, and skipped if not
	otherJSON bool         // some line is the JSON of an unknown program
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
	s := &source{LogSummary: LogSummary{Name: log.Name}, text: bufio.NewScanner(text), progress: m, parser: logformat.Parser{Layout: log.Layout}}
	s.text.Buffer(nil, logformat.MaxLine)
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
	if !ended && len(data) < logformat.MaxLine {
		return 0, nil, nil
	}
	s.continued, s.unfinished = s.unfinished, !ended
	return min(len(text)+1, len(data)), text, nil
}

// next reads the next request into l. It returns io.EOF after the last.
func (s *source) next(l *logformat.Request) error {
	for s.text.Scan() {
		if !s.continued && s.accept(s.text.Text(), l) {
			return nil
		}
	}
	if err := s.text.Err(); err != nil {
		return fmt.Errorf("cannot read %s after line %d: %w", s.Name, s.lines, err)
	}
	return s.end()
}

// accept reports whether text is a request.
func (s *source) accept(text string, r *logformat.Request) bool {
	s.lines++
	err := logformat.ErrTooLong
	if !s.unfinished {
		err = s.parser.Parse(text, r)
	}
	switch {
	case err == nil:
		s.Requests++
		s.progress.requests.Add(1)
		s.own = s.own || r.Flags.Has(logformat.Own)
		if r.Flags.Has(logformat.OverLimit) {
			s.OverLimit++
		}
	case errors.Is(err, logformat.ErrMessage):
		s.messages.add(s.Name, s.lines, text, err)
	case !errors.Is(err, logformat.ErrNoRequest):
		s.otherJSON = s.otherJSON || errors.Is(err, logformat.ErrOtherJSON)
		s.skipped.add(s.Name, s.lines, text, err)
	}
	return err == nil
}

// end returns io.EOF, unless the log has unreadable lines and no other. Two kinds
// of log without requests are usual beside others: one that is empty after a
// rotation, and the JSON of a container that serves no HTTP.
func (s *source) end() error {
	if text := s.parser.Unfinished(); text != "" {
		s.skipped.add(s.Name, s.lines, text, errors.New("the line's last piece is missing"))
	}
	if s.Requests == 0 && s.skipped.count > 0 && !s.otherJSON && s.messages.count == 0 {
		return fmt.Errorf("%s has no readable line\n  %s\n%s", s.Name, s.skipped.samples[0], logformat.Help)
	}
	if !s.own {
		s.skipped.merge(s.messages)
	}
	return io.EOF
}
