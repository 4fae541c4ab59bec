package yamldoc

import (
	"regexp"
	"strings"
)

var (
	// A value in a message is quoted, or else its end is unknown.
	valuePattern    = regexp.MustCompile(`(?is)"(?:[^"\\]|\\.)*"|:/.*|password=.*`)
	userinfoPattern = regexp.MustCompile(`(?s)^(?:([^:]*:/+)|[^:]*:).*@`) // as a file's name, a URL has one slash
	passwordPattern = regexp.MustCompile(`(?i)password=`)
)

// withoutPasswords hides the password of a URL that was put under the wrong setting. The
// settings that are meant to hold secrets are never quoted in the first place.
func withoutPasswords(message string) string {
	return valuePattern.ReplaceAllStringFunc(message, func(text string) string {
		if strings.HasPrefix(text, `"`) {
			return `"` + masked(text[1:len(text)-1]) + `"`
		}
		return masked(text)
	})
}

func masked(text string) string {
	if at := passwordPattern.FindStringIndex(text); at != nil {
		hidden := "***"
		if strings.Contains(text[at[1]:], "@") { // either may be part of the other's password
			hidden += "@"
		}
		text = text[:at[1]] + hidden
	}
	return userinfoPattern.ReplaceAllString(text, "$1***@")
}
