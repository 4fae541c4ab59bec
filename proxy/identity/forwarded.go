package identity

import "strings"

// cutLast cuts a list at its last separator outside quotes. Reading from the
// right keeps a client's unclosed quote from swallowing what a proxy appended.
func cutLast(list string, separator byte) (rest, last string) {
	quoted := false
	for i := len(list) - 1; i >= 0; i-- {
		switch {
		case list[i] == separator && !quoted:
			return list[:i], strings.TrimSpace(list[i+1:])
		case list[i] == '"' && (!quoted || i == 0 || list[i-1] != '\\'):
			quoted = !quoted
		}
	}
	return "", strings.TrimSpace(list)
}

// forwardedParameter returns a parameter of one element of Forwarded (RFC 7239).
func forwardedParameter(element, name string) string {
	for element != "" {
		var pair string
		element, pair = cutLast(element, ';')
		if key, value, _ := strings.Cut(pair, "="); strings.EqualFold(key, name) {
			return strings.Trim(value, `"`)
		}
	}
	return ""
}
