package yamldoc

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

var variablePattern = regexp.MustCompile(`\$\$\{|\$\{(?:([A-Za-z_]\w*)\})?`)

// scalar returns a value's exact text, with each ${NAME} replaced.
func (w *walker) scalar(n *yaml.Node, at Value) Value {
	fail := func(format string, args ...any) {
		w.Errorf(at, format, args...)
		at.Invalid = true
	}
	if at.Text = n.Value; strings.ContainsRune(at.Text, utf8.RuneError) {
		fail("is not UTF-8: save the file in that encoding")
	}
	if !strings.Contains(at.Text, "${") {
		return at
	}
	intact := at
	at.Text = variablePattern.ReplaceAllStringFunc(n.Value, func(match string) string {
		switch match {
		case "$${":
			return "${"
		case "${":
			fail("has a ${ that is not a variable: write ${NAME}, or $${ for the characters themselves")
			return ""
		}
		name := match[2 : len(match)-1]
		text, set := os.LookupEnv(name)
		if !set {
			if !slices.Contains(w.options.MayBeUnset, at.Key) {
				w.Errorf(intact, "the environment variable %s is not set: set it, or write the value here", name)
			}
			at.Invalid = true
			return match
		}
		return text
	})
	return at
}
