package request

import (
	"net/url"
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

// Unescape decodes a query's name or value, and leaves a malformed one as it is.
func Unescape(raw string) string {
	if text, err := url.QueryUnescape(raw); err == nil {
		return text
	}
	return raw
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
