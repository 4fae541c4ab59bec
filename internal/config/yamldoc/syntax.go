package yamldoc

import (
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	syntaxPattern = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)
	blockPattern  = regexp.MustCompile(`^did not find expected (key|'-')`)
	parserPattern = regexp.MustCompile(`^did not find expected (key|node|<|'[-,])`)
	anchorPattern = regexp.MustCompile(`^(?:unknown )?anchor '(.*)'`)
)

// A SyntaxHint finds a usual cause of a syntax error, which the parser names
// only by its effect and often on an earlier line.
type SyntaxHint struct {
	Problem string // part of the parser's message; "" fits any
	Line    *regexp.Regexp
	Fix     string
}

var syntaxHints = []SyntaxHint{
	{"", regexp.MustCompile(`^[ -]*\t\s*[^\s#]`), "indent with spaces, not tabs"},
	{"", regexp.MustCompile(`^[^#]*\x{A0}`), "replace the no-break spaces on this line with plain ones"},
	{"", regexp.MustCompile("^```"), "remove the Markdown fence"},
	{"control characters", regexp.MustCompile(`[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]`), "save the file as UTF-8 text"},
	{"expected ','", regexp.MustCompile(`^[^#"']*[\[{][^#"']*\$\{`), `inside [ ] or { }, put a value with ${NAME} in quotes`},
	{"alphabetic or numeric", regexp.MustCompile(`^[^#]*[\s\[]\*\W`), `put a value that starts with * in quotes`},
}

func (r *Report) syntaxError(file, text string, err error, hints []SyntaxHint) {
	line, problem := splitSyntaxError(err)
	at := Value{File: file, Line: min(line, strings.Count(strings.TrimSuffix(text, "\n"), "\n")+1)}
	// The anchor's name may be a password that starts with *.
	if parts := anchorPattern.FindStringSubmatch(problem); parts != nil {
		before, _, _ := strings.Cut(text, "*"+parts[1])
		at.Line = strings.Count(before, "\n") + 1
		r.Errorf(at, "this alias has no anchor before it: define one, or put a value that starts with * in quotes")
		return
	}
	if line, fix := findCause(text, problem, at.Line, hints); fix != "" {
		r.Errorf(Value{File: file, Line: line}, "not valid YAML: %s", fix)
		return
	}
	if blockPattern.MatchString(problem) && len(text) <= maxSearchSize {
		at.Line = firstBadLine(text, problem)
	}
	r.Errorf(at, "not valid YAML (%s): check the indentation, brackets and quotes from this line on", problem)
}

// findCause tries the hints on the lines from the setting before the parser's
// line on. The fix is empty if none fits.
func findCause(text, problem string, reported int, hints []SyntaxHint) (line int, fix string) {
	const reach = 50 // lines after the parser's
	lines := slices.Collect(strings.Lines(text))
	from := max(reported-2, 0)
	for from > 0 && IsComment(lines[from]) {
		from--
	}
	for i := from; i < min(len(lines), reported+reach); i++ {
		for _, hint := range hints {
			if strings.Contains(problem, hint.Problem) && hint.Line.MatchString(lines[i]) {
				return i + 1, hint.Fix
			}
		}
	}
	return 0, ""
}

func splitSyntaxError(err error) (line int, problem string) {
	parts := syntaxPattern.FindStringSubmatch(err.Error())
	if parts == nil {
		return 1, err.Error()
	}
	line, _ = strconv.Atoi(parts[1])
	if parserPattern.MatchString(parts[2]) {
		line++ // the library counts these from 0, and its scanner's from 1
	}
	return max(line, 1), parts[2]
}

// maxSearchSize bounds the text that firstBadLine parses some twenty times.
const maxSearchSize = 256 << 10

// firstBadLine finds a wrongly indented line, for which the parser gives only
// the start of the block around it.
func firstBadLine(text, problem string) int {
	lines := slices.Collect(strings.Lines(text))
	return sort.Search(len(lines), func(n int) bool {
		err := yaml.Unmarshal([]byte(strings.Join(lines[:n], "")), new(yaml.Node))
		return err != nil && strings.HasSuffix(err.Error(), problem)
	})
}
