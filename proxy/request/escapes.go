package request

import (
	"net/url"
	"strings"
)

// DecodeAt returns the byte that s spells at i and the length of that
// spelling, which is 0 for a broken escape or a raw #.
func DecodeAt(s string, i int) (c byte, width int) {
	const digits = "0123456789abcdef"
	switch {
	case s[i] != '%' && s[i] != '#':
		return s[i], 1
	case s[i] == '#' || i+2 >= len(s):
		return 0, 0
	}
	high, low := strings.IndexByte(digits, LowerByte(s[i+1])), strings.IndexByte(digits, LowerByte(s[i+2]))
	if high < 0 || low < 0 {
		return 0, 0
	}
	return byte(high<<4 | low), 3
}

// Unescape decodes a query's name or value, and leaves a malformed one as it is.
func Unescape(raw string) string {
	if text, err := url.QueryUnescape(raw); err == nil {
		return text
	}
	return raw
}

// Decode decodes as PHP and browsers do, which leave only the broken escapes as they are.
func Decode(raw string, plusIsSpace bool) string {
	if plusIsSpace {
		raw = strings.ReplaceAll(raw, "+", " ")
	}
	return decode(raw, func(byte) bool { return false })
}

// decode replaces each sound escape, but for those of the bytes that keep selects.
func decode(raw string, keep func(byte) bool) string {
	if !strings.Contains(raw, "%") {
		return raw
	}
	decoded := make([]byte, 0, len(raw))
	for i := 0; i < len(raw); i++ {
		if c, width := DecodeAt(raw, i); width > 1 && !keep(c) {
			decoded, i = append(decoded, c), i+width-1
		} else {
			decoded = append(decoded, raw[i])
		}
	}
	return string(decoded)
}
