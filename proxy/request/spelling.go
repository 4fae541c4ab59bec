package request

import (
	"strings"
	"unicode"
)

// HostName returns a Host without case, port or trailing dot.
func HostName(host string) string {
	if end := strings.IndexByte(host, ']'); end > 0 && host[0] == '[' {
		host = host[:end+1]
	} else {
		host, _, _ = strings.Cut(host, ":")
	}
	return strings.ToLower(strings.TrimRight(host, "."))
}

// CutField cuts a query at the first byte where any backend ends a field.
func CutField(query string) (field, rest string) {
	for i := range len(query) {
		if c := query[i]; c == '&' || c == ';' || c == '#' {
			return query[:i], query[i+1:]
		}
	}
	return query, ""
}

// LooseName is a query parameter's name as the most forgiving backend reads it.
func LooseName(raw string) string {
	return strings.Map(FoldRune, strings.TrimSuffix(strings.TrimSpace(Unescape(raw)), "[]"))
}

// FieldName goes further than LooseName, to what PHP makes of the name of a
// parameter, form field or cookie: it ends at a zero byte or an index in brackets,
// and a dot, space or lone bracket in it is an underscore.
func FieldName(raw string) string {
	if !strings.ContainsFunc(raw, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '_' }) {
		return raw
	}
	name, _, _ := strings.Cut(strings.TrimSpace(Decode(raw, true)), "\x00")
	if before, after, _ := strings.Cut(name, "["); strings.Contains(after, "]") && before != "" && (after[0] == ']' || after[0] <= '9') {
		name = before
	}
	return strings.Map(func(r rune) rune {
		if r == '.' || r == ' ' || r == '[' {
			return '_'
		}
		return FoldRune(r)
	}, name)
}

// Respelled reports whether a header's name has punctuation other than dashes.
func Respelled(name string) bool {
	for i := range len(name) {
		if name[i] != '-' && !Alphanumeric(name[i]) {
			return true
		}
	}
	return false
}

// HeaderHasPrefix compares header names as CGI and its heirs do, to which all
// punctuation is an underscore.
func HeaderHasPrefix(name, prefix string) bool {
	if len(name) < len(prefix) {
		return false
	}
	for i := range len(prefix) {
		if a, b := name[i], prefix[i]; LowerByte(a) != LowerByte(b) && (Alphanumeric(a) || Alphanumeric(b)) {
			return false
		}
	}
	return true
}

// SameHeader reports whether some backend takes two header names for one.
func SameHeader(a, b string) bool { return len(a) == len(b) && HeaderHasPrefix(a, b) }

// FoldRune removes a letter's case. It goes through upper case because a backend
// that compares in upper case takes ı for i and ſ for s.
func FoldRune(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }

// LowerByte removes an ASCII letter's case.
func LowerByte(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}

// Alphanumeric reports whether c is an ASCII letter or digit.
func Alphanumeric(c byte) bool {
	c = LowerByte(c)
	return 'a' <= c && c <= 'z' || '0' <= c && c <= '9'
}
