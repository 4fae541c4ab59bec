package customers

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"
	"time"

	"sluice/internal/config/yamldoc"
	"sluice/proxy/identity"
)

type keyFileSettings struct {
	Keys []keySettings `mapstructure:"keys"`
}

type keySettings struct {
	At      yamldoc.Value `mapstructure:"@"`
	ID      yamldoc.Value `mapstructure:"id"`
	Plan    yamldoc.Value `mapstructure:"plan"`
	SHA256  yamldoc.Value `mapstructure:"sha256"`
	Key     yamldoc.Value `mapstructure:"key"`
	Expires yamldoc.Value `mapstructure:"expires"`
}

// readEntries also reports whether the document has the form of a keys file.
func readEntries(r *yamldoc.Report, doc yamldoc.Document, mayBeUnset ...string) ([]keySettings, bool) {
	root := yamldoc.Walk[keyFileSettings](r, doc, yamldoc.Options{Example: "keys: []", Secret: true, MayBeUnset: mayBeUnset})
	list, ok := root["keys"].([]any)
	if root != nil && !ok {
		r.Errorf(yamldoc.Value{File: doc.File}, "there is no list of keys: start with keys: []")
	}
	entries := make([]keySettings, len(list))
	for i, item := range list {
		get := func(key string) yamldoc.Value {
			v, _ := item.(yamldoc.Tree)[key].(yamldoc.Value)
			return v
		}
		entries[i] = keySettings{get(yamldoc.AtKey), get("id"), get("plan"), get("sha256"), get("key"), get("expires")}
	}
	return entries, ok
}

// readKeys quotes nothing from the file but misspelt plans, since a key may have been typed
// in any other place.
func readKeys(r *yamldoc.Report, entries []keySettings, plans Plans) []identity.Key {
	keys := make([]identity.Key, 0, len(entries))
	lines := make(map[[sha256.Size]byte]int, len(entries))
	for i := range entries {
		s := &entries[i]
		key := identity.Key{ID: s.ID.Text, Plan: plans.read(r, s.At, s.Plan)}
		if r.Require(s.At, s.ID, "id: acme") && !yamldoc.ValidName(key.ID) {
			r.Errorf(s.ID, "cannot be an id: use 1 to %d printable characters", yamldoc.MaxName)
		}
		if s.Expires.Usable() {
			var err error
			if key.Expires, err = ParseExpiry(s.Expires.Text); err != nil {
				r.Errorf(s.Expires, "%v", err)
			}
		}
		var ok bool
		if key.SHA256, ok = keyHash(r, s); !ok {
			continue
		}
		if line, repeated := lines[key.SHA256]; repeated {
			r.Errorf(s.At, "this key is also on line %d: remove one of the two", line)
			continue
		}
		lines[key.SHA256] = s.At.Line
		keys = append(keys, key)
	}
	return keys
}

var hashOfNothing = sha256.Sum256(nil)

func keyHash(r *yamldoc.Report, s *keySettings) (sum [sha256.Size]byte, ok bool) {
	switch {
	case s.Key.Invalid || s.SHA256.Invalid:
	case s.Key.Given() == s.SHA256.Given():
		r.Errorf(s.At, "an entry takes either sha256 or key: give exactly one")
	case s.Key.Given() && (s.Key.Text == "" || s.Key.Text != strings.TrimSpace(s.Key.Text)):
		r.Errorf(s.Key, "is empty, or starts or ends with white space, which no header can carry: correct it")
	case s.Key.Given():
		return sha256.Sum256([]byte(s.Key.Text)), true
	default:
		digest, err := hex.AppendDecode(sum[:0], []byte(s.SHA256.Text))
		switch {
		case err != nil || len(digest) != len(sum):
			r.Errorf(s.SHA256, "is not 64 hexadecimal digits: write the key's SHA-256, or the key itself under key")
		case sum == hashOfNothing:
			r.Errorf(s.SHA256, "is the SHA-256 of empty text: hash the key again")
		default:
			return sum, true
		}
	}
	return sum, false
}

var expiryLayouts = []string{
	time.DateOnly, time.RFC3339, "2006-01-02 15:04:05Z07:00", "2006-01-02T15:04Z07:00",
	time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01-02T15:04",
}

// ParseExpiry reads a date, which means its first instant, or a time. Both are
// in UTC unless they give an offset.
func ParseExpiry(text string) (time.Time, error) {
	for _, layout := range expiryLayouts {
		if t, err := time.Parse(layout, text); err == nil && !t.IsZero() {
			return t, nil
		}
	}
	return time.Time{}, errors.New("is not a date: write 2027-06-01, or 2027-06-01T12:00:00Z")
}
