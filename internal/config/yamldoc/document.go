package yamldoc

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// DecodeText drops a byte order mark, converts UTF-16 that has one, and ends
// every line in \n or \r\n.
func DecodeText(data []byte) string {
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(data)) // bad UTF-16 becomes U+FFFD
	if !strings.Contains(text, "\r") {                                               // this saves a copy
		return text
	}
	return lineEnds.Replace(text)
}

var (
	lineEnds     = strings.NewReplacer("\r\n", "\r\n", "\r", "\n")
	trailingTabs = regexp.MustCompile(`(?m)\t[ \t]*(\r?)$`)
)

// A Document is a parsed file.
type Document struct {
	File   string
	Budget int        // the steps that a walk may take, aliases followed
	Node   *yaml.Node // nil if the file holds nothing, or is broken
	Broken bool       // it has a syntax error, which has been reported
}

// Parse returns the file's one document. The hints explain syntax errors that
// are usual in this kind of file.
func Parse(r *Report, file, text string, hints ...SyntaxHint) Document {
	// The parser would stop at a tab on a blank line, and at a comment in an old
	// encoding. The walk refuses a value in one.
	if text = strings.ToValidUTF8(text, "\uFFFD"); strings.Contains(text, "\t") {
		text = trailingTabs.ReplaceAllString(text, "$1")
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	first := Document{File: file, Budget: len(text) + aliasAllowance}
	for {
		var doc yaml.Node
		switch err := decoder.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return first
		case err != nil:
			r.syntaxError(file, text, err, slices.Concat(syntaxHints, hints))
			return Document{File: file, Broken: true}
		case isNull(doc.Content[0]):
		case first.Node != nil:
			r.Errorf(Value{File: file, Line: doc.Line}, "a second YAML document starts here: remove the --- and join the two")
			return Document{File: file, Broken: true}
		default:
			first.Node = &doc
		}
	}
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

// IsComment reports whether a line is blank or holds only a comment.
func IsComment(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#'
}
