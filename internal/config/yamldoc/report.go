package yamldoc

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sluice/internal/terminal"
)

const (
	maxMessages      = 100 // errors, or warnings, that one report spells out
	maxMessageLength = 500 // in characters
)

// A Report gathers errors and warnings. The zero value is an empty one.
type Report struct{ errors, warnings messages }

// Errorf records an error at a value's position, unless the value is Invalid.
func (r *Report) Errorf(at Value, format string, args ...any) { r.errors.add(at, format, args...) }

// Warnf is like Errorf, for a setting that works but probably not as meant.
func (r *Report) Warnf(at Value, format string, args ...any) { r.warnings.add(at, format, args...) }

// ErrorCount returns the number of errors so far.
func (r *Report) ErrorCount() int { return r.errors.count }

// Full reports whether further errors are only counted, so that their wording deserves no work.
func (r *Report) Full() bool { return r.errors.full() }

// AddErrors copies the errors of another report.
func (r *Report) AddErrors(other *Report) {
	r.errors.count += other.errors.count
	r.errors.kept = append(r.errors.kept, other.errors.kept[:min(len(other.errors.kept), maxMessages-len(r.errors.kept))]...)
}

// Warnings returns the warnings, one a line.
func (r *Report) Warnings() []string { return r.warnings.lines() }

// Err returns the errors, one a line, or nil.
func (r *Report) Err() error {
	if r.ErrorCount() == 0 {
		return nil
	}
	return errors.New(strings.Join(r.errors.lines(), "\n"))
}

type messages struct {
	kept  []message
	count int // includes those past maxMessages, which are not kept
}

type message struct {
	file string
	line int
	text string
}

func (m *messages) full() bool { return len(m.kept) >= maxMessages }

func (m *messages) add(at Value, format string, args ...any) {
	if at.Invalid {
		return
	}
	m.count++
	if m.full() {
		return
	}
	text := fmt.Sprintf(format, args...)
	if at.Key != "" {
		text = at.Key + ": " + text
	}
	m.kept = append(m.kept, message{at.File, at.Line, terminal.Escape(shortened(withoutPasswords(text)))})
}

// lines gives the messages in the order of their files. An error in an anchor is
// found at each alias, and shown once.
func (m *messages) lines() []string {
	slices.SortStableFunc(m.kept, func(a, b message) int {
		return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.line, b.line))
	})
	var lines []string
	for _, kept := range m.kept {
		line := kept.text
		if kept.line > 0 {
			line = fmt.Sprintf("%s:%d: %s", kept.file, kept.line, line)
		} else if kept.file != "" {
			line = kept.file + ": " + line
		}
		if !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	if more := m.count - len(m.kept); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return lines
}

// shortened drops the middle of a long message, and so keeps its setting and its fix.
func shortened(message string) string {
	runes := []rune(message)
	if len(runes) <= maxMessageLength {
		return message
	}
	return string(runes[:maxMessageLength/2]) + "..." + string(runes[len(runes)-maxMessageLength/2:])
}
