package condition

import (
	"fmt"
	"net/url"
	"strings"

	"sluice/proxy/request"
)

type onPath struct {
	written      string
	whole, start pattern // of the whole path, and of a path that goes on below it
}

// ParsePath reads the field path.
func ParsePath(text string) (Condition, error) {
	decoded, err := url.PathUnescape(text)
	switch {
	case strings.HasPrefix(text, "^") || strings.HasSuffix(text, "$"):
		return nil, fmt.Errorf(`%q looks like a regular expression: write the path with * for any text, as in "/wiki/Special:*"`, text)
	case !strings.HasPrefix(text, "/") && !strings.HasPrefix(text, "*"):
		return nil, fmt.Errorf("%q starts with neither / nor *: write /%[1]s", text)
	case strings.ContainsAny(text, "?#"):
		return nil, fmt.Errorf("%q is more than a path: to match a parameter, name it in query", text)
	case err != nil:
		return nil, fmt.Errorf("%q has a broken escape: write a percent sign as %%25", text)
	}
	decoded = strings.TrimRight(decoded, "/")
	return &onPath{text, patternOf(decoded), patternOf(decoded + "/*")}, nil
}

func (c *onPath) Test(s *Subject) Result {
	paths := s.paths.get(s, appendPaths)
	if len(paths) == 0 {
		return Sometimes // there are too many readings to tell
	}
	r := readings{present: true}
	for _, path := range paths {
		if c.whole.folded.matches(path.folded) || c.start.folded.matches(path.folded) {
			r.matched = true
			r.unmatched = r.unmatched || !c.whole.exact.matches(path.exact) && !c.start.exact.matches(path.exact)
		} else {
			r.unmatched = true
		}
	}
	return r.result()
}

func (c *onPath) String() string { return "path " + c.written }

func appendPaths(paths []text, s *Subject) []text {
	target, _ := s.request.OriginForm()
	path, _, _ := strings.Cut(target, "?")
	for reading := range request.PathReadings(path) {
		paths = append(paths, textOf(reading))
	}
	return paths
}
