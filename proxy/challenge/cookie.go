package challenge

import (
	"slices"
	"strings"
)

// CookieName names the cookie that holds a pass.
const CookieName = "sluice_pass"

const blanks = " \t"

// passValue returns the value of one "name=value" of a Cookie line, if its name is CookieName.
func passValue(cookie string) (string, bool) {
	name, value, ok := strings.Cut(cookie, "=")
	return strings.Trim(value, blanks), ok && strings.Trim(name, blanks) == CookieName
}

func isPass(cookie string) bool {
	_, ok := passValue(cookie)
	return ok
}

func mentionsPass(line string) bool { return strings.Contains(line, CookieName) }

// WithoutPass returns Cookie lines without any pass, valid or not, and with every other byte as it
// was sent. It drops a line that held nothing else, so the result may be empty. The argument is
// never changed, and is itself the result if it does not mention the cookie.
func WithoutPass(cookieLines []string) []string {
	if !slices.ContainsFunc(cookieLines, mentionsPass) {
		return cookieLines
	}
	var kept []string
	for _, line := range cookieLines {
		if rest := lineWithoutPass(line); rest != "" || line == "" {
			kept = append(kept, rest)
		}
	}
	return kept
}

// lineWithoutPass removes each pass with the separator before it, or after it if it comes first.
func lineWithoutPass(line string) string {
	var rest strings.Builder
	first, removed := true, false
	for cookie := range strings.SplitSeq(line, ";") {
		switch {
		case isPass(cookie):
			removed = true
			continue
		case !first:
			rest.WriteByte(';')
		case removed:
			cookie = strings.TrimLeft(cookie, blanks)
		}
		if first {
			rest.Grow(len(line))
		}
		rest.WriteString(cookie)
		first = false
	}
	return rest.String()
}
