package customers

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// keyPrefix lets people and secret scanners recognise a key.
const keyPrefix = "sluice_"

// A Hash is the SHA-256 of a key, which is all that is stored of it.
type Hash [sha256.Size]byte

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

var hashOfNothing Hash = sha256.Sum256(nil)

// ParseHash reads a hash in hexadecimal. Its error does not quote the text, which may be the key.
func ParseHash(text string) (h Hash, _ error) {
	switch digest, err := hex.AppendDecode(h[:0], []byte(text)); {
	case err != nil || len(digest) != len(h):
		return h, errors.New("is not 64 hexadecimal digits: write the key's SHA-256, or the key itself under key")
	case h == hashOfNothing:
		return h, errors.New("is the SHA-256 of empty text: hash the key again")
	}
	return h, nil
}

// A Key is one of a customer's API keys.
type Key struct {
	SHA256  Hash
	Expires time.Time // the first instant at which it is invalid; zero means never
	Plan    string    // set only where a keys file gave this key another plan than the customer's
}

// NewKey makes a random key of 130 bits.
func NewKey(expires time.Time) (secret string, _ Key) {
	secret = keyPrefix + rand.Text()
	return secret, Key{SHA256: sha256.Sum256([]byte(secret)), Expires: expires}
}

// Ref names the key among its customer's keys. It is the start of its hash.
func (k Key) Ref() string { return k.SHA256.String()[:16] }

// MarshalJSON writes the key as an export holds it.
func (k Key) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		SHA256  string    `json:"sha256"`
		Expires time.Time `json:"expires,omitzero"`
		Plan    string    `json:"plan,omitzero"`
	}{k.SHA256.String(), k.Expires, k.Plan})
}

var expiryLayouts = []string{
	time.DateOnly, time.RFC3339, "2006-01-02 15:04:05Z07:00", "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700",
	time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01-02T15:04",
}

// lastExpiry is the last second that RFC 3339 can write in UTC.
var lastExpiry = time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)

// ParseExpiry reads a date, which means its first instant, or a time. Both are
// in UTC unless they give an offset.
func ParseExpiry(text string) (time.Time, error) {
	for _, layout := range expiryLayouts {
		switch t, err := time.Parse(layout, text); {
		case err != nil || t.UTC().Year() <= 1:
		case t.After(lastExpiry):
			return lastExpiry, nil
		default:
			return t.UTC().Truncate(time.Microsecond), nil
		}
	}
	return time.Time{}, errors.New("is not a date: write 2027-06-01, or 2027-06-01T12:00:00Z")
}

// ParseNewExpiry is ParseExpiry for a key that is about to be made.
func ParseNewExpiry(text string) (time.Time, error) {
	expires, err := ParseExpiry(text)
	if err == nil && expires.Before(time.Now()) {
		err = fmt.Errorf("%s is in the past", expires.Format(time.RFC3339))
	}
	return expires, err
}
