package keysfile

import (
	"crypto/rand"
	"slices"
	"strings"

	"sluice/internal/config/yamldoc"
)

// An excerpt is a keys file with a comment in place of each piece that an edit does not
// touch. Edits keep comments, so they can work on it as they would on the whole file.
type excerpt struct {
	text    string
	marker  string   // the comment, with its line end
	omitted []string // the text for each of the comments
}

// excerptOf keeps the pieces that name one of the ids, and those where a list starts or ends.
// The file must have no errors.
func excerptOf(text string, s *splitFile, ids []string) excerpt {
	if !editsStayLocal(text, s) {
		return excerpt{text: text}
	}
	wanted := map[string]bool{}
	for _, id := range ids {
		wanted[id] = true
	}
	e := excerpt{marker: "# " + rand.Text() + newlineOf(text)}
	var kept strings.Builder
	for i, p := range s.pieces {
		if len(p.settings) > 0 || i == len(s.pieces)-1 || p.anyEntry(func(e entry) bool { return wanted[e.id] }) {
			kept.WriteString(s.texts[i])
			continue
		}
		kept.WriteString(e.marker)
		e.omitted = append(e.omitted, s.texts[i])
	}
	e.text = kept.String()
	return e
}

// editsStayLocal is false for a file with a list in brackets, all of which an edit writes
// anew, and for one with line breaks that the library counts and a document does not.
// It is also false without a final line end: an edit adds one, which can change the last value.
func editsStayLocal(text string, s *splitFile) bool {
	return strings.HasSuffix(text, "\n") && !slices.ContainsFunc(s.pieces, func(p *piece) bool { return p.inBrackets }) &&
		!slices.ContainsFunc([]string{"\u0085", "\u2028", "\u2029"}, func(lineBreak string) bool { return strings.Contains(text, lineBreak) })
}

func (f File) isValid(s *splitFile) bool {
	r := new(yamldoc.Report)
	checkSizings(r, f.gather(r, s.entries()).sizings(), f.Plans)
	return r.ErrorCount() == 0
}

// withoutFalseErrors drops the errors of an excerpt's document. The file has none, but
// a key may seem to lack its plan when its customer's entry is omitted.
func (e excerpt) withoutFalseErrors(d *document) *document {
	if len(e.omitted) > 0 {
		d.report = yamldoc.Report{}
	}
	return d
}

// expand puts the omitted pieces back into an edited text. It fails unless each has its place.
func (e excerpt) expand(edited string) (_ string, ok bool) {
	if len(e.omitted) == 0 {
		return edited, true
	}
	var parts []string
	for _, text := range e.omitted {
		before, after, found := strings.Cut(edited, e.marker)
		if !found {
			return "", false
		}
		parts, edited = append(parts, before, text), after
	}
	return strings.Join(append(parts, edited), ""), true
}
