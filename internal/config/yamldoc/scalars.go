package yamldoc

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"sluice/limit"
)

// The readers below record an error for text that they cannot read. For that,
// and for a value that is not set, they return their fallback or the zero value.

// MaxName is the most bytes in a name.
const MaxName = 128

// Bool reads true, yes or on, and false, no or off.
func (r *Report) Bool(v Value) bool {
	switch strings.ToLower(v.Text) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
	default:
		if v.Usable() {
			r.Errorf(v, "%q is neither true nor false: write one of those", v.Text)
		}
	}
	return false
}

// Int reads a whole number from least to most, which may hold underscores.
func (r *Report) Int(v Value, least, most, fallback int64) int64 {
	if !v.Usable() {
		return fallback
	}
	n, err := strconv.ParseInt(strings.ReplaceAll(v.Text, "_", ""), 10, 64)
	if err != nil || n < least || n > most {
		r.Errorf(v, "%q is not allowed: write a whole number from %d to %d", v.Text, least, most)
		return fallback
	}
	return n
}

// ParseDuration reads Go's forms (1h30m) and the periods of a rate (7d, 30 min).
func ParseDuration(text string) (time.Duration, bool) {
	if d, err := time.ParseDuration(text); err == nil {
		return d, true
	}
	rate, err := limit.ParseRate("1/" + text)
	return rate.Period, err == nil && rate.Months == 0 && strings.ContainsAny(text, "0123456789")
}

// Duration reads what ParseDuration does.
func (r *Report) Duration(v Value, least, fallback time.Duration) time.Duration {
	if !v.Usable() {
		return fallback
	}
	if v.Text != "" && strings.Trim(v.Text, "0123456789._") == "" {
		r.Errorf(v, "%q has no unit: write %ss", v.Text, v.Text)
		return fallback
	}
	d, ok := ParseDuration(v.Text)
	if !ok {
		r.Errorf(v, "%q is not a duration: write one such as 250ms, 30s, 15m, 1h30m or 7d", v.Text)
		return fallback
	}
	if d < least {
		r.Errorf(v, "%q is too short: use %s or more", v.Text, least)
		return fallback
	}
	return d
}

// Choice returns the index of v among the names.
func (r *Report) Choice(v Value, names ...string) int {
	i := slices.Index(names, strings.ToLower(v.Text))
	if i < 0 && v.Usable() {
		r.Errorf(v, "%q is not a choice: %s", v.Text, Suggest(v.Text, names))
	}
	return max(i, 0)
}

// Enum returns the option that v names, or else the first.
func Enum[T fmt.Stringer](r *Report, v Value, options ...T) T {
	names := make([]string, len(options))
	for i, option := range options {
		names[i] = option.String()
	}
	return options[r.Choice(v, names...)]
}

// NonEmpty returns text that must not be empty when it is set.
func (r *Report) NonEmpty(v Value) string {
	if v.Usable() && v.Text == "" {
		r.Errorf(v, "is empty: give it a value, or remove it")
	}
	return v.Text
}

// Require records an error if a section lacks v, and reports whether v is usable.
// The example starts with the key, as in "path: /health".
func (r *Report) Require(section, v Value, example string) bool {
	if v.Key == "" {
		key, _, _ := strings.Cut(example, ":")
		r.Errorf(section, "%s is missing: add it, as in %s", key, example)
	}
	return v.Usable()
}

// ValidName reports whether a name or key id can stand in a header, a metric
// label and a log line.
func ValidName(name string) bool {
	odd := func(c rune) bool { return !unicode.IsPrint(c) || c == utf8.RuneError }
	return name != "" && len(name) <= MaxName && name == strings.TrimSpace(name) && !strings.ContainsFunc(name, odd)
}
