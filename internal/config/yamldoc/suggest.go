package yamldoc

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the known word of which word is likely a misspelling, or "".
func Nearest(word string, known []string) string {
	if len(word) > MaxName {
		return ""
	}
	fold := strings.NewReplacer("-", "", "_", "", " ", "")
	word = fold.Replace(strings.ToLower(word))
	length := utf8.RuneCountInString(word)
	best, least := "", min(max(2, length/3), length/2)+1
	for _, candidate := range known {
		if d := levenshtein.ComputeDistance(word, fold.Replace(strings.ToLower(candidate))); d < least {
			best, least = candidate, d
		}
	}
	return best
}

// Suggest returns the advice for a word that is not among the known ones.
func Suggest(word string, known []string) string {
	const most = 20
	if near := Nearest(word, known); near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	if len(known) > most {
		known = append(known[:most:most], "...")
	}
	return "use one of " + strings.Join(known, ", ")
}
