package logformat

import (
	"strconv"
	"strings"
)

// cutField returns the first of the fields that spaces separate, and those after it.
func cutField(text string) (field, rest string) {
	field, rest, _ = strings.Cut(strings.TrimLeft(text, " "), " ")
	return field, strings.TrimLeft(rest, " ")
}

// cutValue is cutField for a field that may be in quotes, whose escapes it undoes.
// If the closing quote is missing, the value is empty and ok is false.
func cutValue(text string) (value, rest string, ok bool) {
	quoted, isQuoted := strings.CutPrefix(text, `"`)
	if !isQuoted {
		value, rest = cutField(text)
		return value, rest, true
	}
	end := indexUnescaped(quoted, `"`)
	if end < 0 {
		return "", "", false
	}
	return unescape(quoted[:end]), strings.TrimLeft(quoted[end+1:], " "), true
}

// indexUnescaped returns the first place of s in text that no backslash escapes, or -1.
func indexUnescaped(text, s string) int {
	for from := 0; ; {
		i := strings.Index(text[from:], s)
		if i < 0 {
			return -1
		}
		from += i
		if backslashes := from - len(strings.TrimRight(text[:from], `\`)); backslashes%2 == 0 {
			return from
		}
		from++
	}
}

// unescape undoes the escapes of Apache and nginx, which are among those of Go.
// A backslash that starts no escape stands for itself.
func unescape(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	var b strings.Builder
	for {
		before, _, found := strings.Cut(text, `\`)
		b.WriteString(before)
		if !found {
			return b.String()
		}
		c, isRune, rest, err := strconv.UnquoteChar(text[len(before):], '"')
		switch {
		case err != nil:
			b.WriteByte('\\')
			rest = text[len(before)+1:]
		case isRune:
			b.WriteRune(c)
		default:
			b.WriteByte(byte(c))
		}
		text = rest
	}
}

// unlessDash returns text, or nothing for the "-" that stands for a missing value.
func unlessDash(text string) string {
	if text == "-" {
		return ""
	}
	return text
}

// madeOf reports whether text is not empty and has only letters, digits and the given marks.
func madeOf(text, marks string) bool {
	for _, c := range []byte(text) {
		if !isLetter(c) && !isDigit(c) && strings.IndexByte(marks, c) < 0 {
			return false
		}
	}
	return text != ""
}

func isNumber(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(c rune) bool { return c < '0' || c > '9' })
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
