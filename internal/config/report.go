package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sluice/internal/terminal"
)

const (
	maxNotes   = 100 // faults, or warnings, that one load spells out
	maxMessage = 500 // characters in one of them
)

// A report gathers what is wrong with a config.
type report struct{ faults, warnings notes }

func (r *report) fault(at value, format string, args ...any) { r.faults.add(at, format, args...) }
func (r *report) warn(at value, format string, args ...any)  { r.warnings.add(at, format, args...) }

// err returns the faults, one a line, or nil.
func (r *report) err() error {
	if r.faults.count == 0 {
		return nil
	}
	return errors.New(strings.Join(r.faults.lines(), "\n"))
}

type notes struct {
	kept  []note
	count int // those not kept too
}

type note struct {
	file    string
	line    int
	message string
}

func (n *notes) full() bool { return len(n.kept) >= maxNotes }

func (n *notes) add(at value, format string, args ...any) {
	if at.spoiled {
		return
	}
	n.count++
	if n.full() {
		return
	}
	message := fmt.Sprintf(format, args...)
	if at.key != "" {
		message = at.key + ": " + message
	}
	n.kept = append(n.kept, note{at.file, at.line, terminal.Escape(shortened(withoutPasswords(message)))})
}

func (n *notes) addAll(other notes) {
	n.count += other.count
	n.kept = append(n.kept, other.kept[:min(len(other.kept), maxNotes-len(n.kept))]...)
}

// lines gives the notes in the order of their files. A fault in an anchor is
// found at each alias, and shown once.
func (n *notes) lines() []string {
	slices.SortStableFunc(n.kept, func(a, b note) int {
		return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.line, b.line))
	})
	var lines []string
	for _, note := range n.kept {
		line := note.message
		if note.line > 0 {
			line = fmt.Sprintf("%s:%d: %s", note.file, note.line, line)
		} else if note.file != "" {
			line = note.file + ": " + line
		}
		if !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	if more := n.count - len(n.kept); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return lines
}

// shortened drops the middle of a long message, and so keeps its setting and its fix.
func shortened(message string) string {
	runes := []rune(message)
	if len(runes) <= maxMessage {
		return message
	}
	return string(runes[:maxMessage/2]) + "..." + string(runes[len(runes)-maxMessage/2:])
}
