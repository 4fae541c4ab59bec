package config

import (
	"errors"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// decodeText drops a byte order mark, converts UTF-16 that has one, and ends
// every line in \n or \r\n.
func decodeText(data []byte) string {
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(data)) // bad UTF-16 becomes U+FFFD
	if !strings.Contains(text, "\r") {                                               // which spares a copy
		return text
	}
	return lineEnds.Replace(text)
}

var (
	lineEnds     = strings.NewReplacer("\r\n", "\r\n", "\r", "\n")
	trailingTabs = regexp.MustCompile(`(?m)\t[ \t]*(\r?)$`)
)

// A document is a parsed file.
type document struct {
	file   string
	budget int        // the steps that a walk may take, aliases followed
	node   *yaml.Node // nil if the file holds nothing, or is broken
	broken bool       // which has been reported
	// In these settings a variable that is not set is no fault: the value is spoiled, and stays as written.
	mayBeUnset []string
}

// parseYAML returns the file's one document.
func (r *report) parseYAML(file, text string) document {
	// The parser would stop at a tab on a blank line, and at a comment in an old
	// encoding. The walk refuses a value in one.
	if text = strings.ToValidUTF8(text, "\uFFFD"); strings.Contains(text, "\t") {
		text = trailingTabs.ReplaceAllString(text, "$1")
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	first := document{file: file, budget: len(text) + aliasAllowance}
	for {
		var doc yaml.Node
		switch err := decoder.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return first
		case err != nil:
			r.syntaxFault(file, text, err)
			return document{file: file, broken: true}
		case isNull(doc.Content[0]):
		case first.node != nil:
			r.fault(value{file: file, line: doc.Line}, "a second YAML document starts here: remove the --- and join the two")
			return document{file: file, broken: true}
		default:
			first.node = &doc
		}
	}
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }
