package customers

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"sluice/internal/config/yamldoc"
	"sluice/proxy/identity"
)

// The readers below serve the keys file, JSON and flags alike. They quote nothing,
// since a key may have been typed in the wrong place.

const maxReason = 500 // in bytes

// defaultReason stands in where suspended is simply true.
const defaultReason = "no reason was given"

// ReadID returns a customer's id.
func ReadID(r *yamldoc.Report, v yamldoc.Value) string {
	if !yamldoc.ValidName(v.Text) {
		r.Errorf(v, "cannot be an id: use 1 to %d printable characters", yamldoc.MaxName)
	}
	return v.Text
}

// ReadPeriodStart returns a date, or "" for none.
func ReadPeriodStart(r *yamldoc.Report, v yamldoc.Value) string {
	if _, err := time.Parse(time.DateOnly, v.Text); err != nil && v.Text != "" {
		r.Errorf(v, "is not a day of the calendar: write one such as 2026-01-31")
		return ""
	}
	return v.Text
}

// ReadSuspended returns the reason for a suspension, or "" for none.
func ReadSuspended(r *yamldoc.Report, v yamldoc.Value) string {
	reason := strings.TrimSpace(v.Text)
	switch strings.ToLower(reason) {
	case "false", "no", "off":
		return ""
	case "true", "yes", "on":
		return defaultReason
	}
	if len(reason) > maxReason || strings.ContainsFunc(reason, func(c rune) bool { return !unicode.IsGraphic(c) || c == utf8.RuneError }) {
		r.Errorf(v, "cannot be a reason: write one line of at most %d bytes", maxReason)
		return ""
	}
	return reason
}

// ReadExpiry returns when a key expires, or zero if it is not set.
func ReadExpiry(r *yamldoc.Report, v yamldoc.Value) time.Time {
	if !v.Usable() {
		return time.Time{}
	}
	expires, err := ParseExpiry(v.Text)
	if err != nil {
		r.Errorf(v, "%v", err)
	}
	return expires
}

// ReadHash returns the hash of an entry's key, which is given either as text or as its hash.
func ReadHash(r *yamldoc.Report, entry, key, hash yamldoc.Value) (_ Hash, ok bool) {
	switch {
	case key.Invalid || hash.Invalid:
	case key.Given() == hash.Given():
		r.Errorf(entry, "an entry takes either sha256 or key: give exactly one")
	case key.Given() && (key.Text == "" || key.Text != strings.TrimSpace(key.Text)):
		r.Errorf(key, "is empty, or starts or ends with white space, which no header can carry: correct it")
	case key.Given():
		return identity.Digest(key.Text), true
	default:
		sum, err := ParseHash(hash.Text)
		if err == nil {
			return sum, true
		}
		r.Errorf(hash, "%v", err)
	}
	return Hash{}, false
}

// invalid returns a report's errors as one of the kind ErrInvalid, or nil.
func invalid(r *yamldoc.Report) error {
	if err := r.Err(); err != nil {
		return Errorf(ErrInvalid, "%w", err)
	}
	return nil
}
