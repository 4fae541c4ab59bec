package script

import (
	"crypto/sha256"
	"encoding/base64"
	"strings"

	"sluice/scripts"
)

// A bucket's key in the store is PREFIX:1a{CLIENT}LABEL, where 1 is the format
// version and a the algorithm's letter, a capital for a ban. CLIENT is a digest, so
// no client text reaches the store or picks a cluster slot. With the default
// prefix a key has at most 30 bytes, the most that Redis keeps in 32.
const (
	FormatVersion = '1'
	tagLength     = 11
	labelLength   = 8

	labelOffset = len("1a{}") + tagLength
)

// The letters of the keys that are not buckets or bans.
const (
	historyLetter = 'h'
	receiptLetter = 'g'
	indexLetter   = 'i'
)

// A Tag is the digest of a client.
type Tag [tagLength]byte

// A Key is the part after the prefix, padded with zero bytes.
type Key [labelOffset + labelLength]byte

// Digest returns the Tag of a client: the first 11 characters of the URL-safe Base64 of its SHA-256.
func Digest(text string) (t Tag) {
	var buffer [96]byte // keeps the usual text off the heap
	sum := sha256.Sum256(append(buffer[:0], text...))
	var encoded [12]byte
	base64.RawURLEncoding.Encode(encoded[:], sum[:9])
	copy(t[:], encoded[:])
	return t
}

// Label is a short plain name as it is, and a digest of anything else.
func Label(name, scope string) string {
	plain := !strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r >= '{' })
	if scope == "" && plain && len(name) <= labelLength {
		return name
	}
	t := Digest(name + "\x00" + scope)
	return "~" + string(t[:labelLength-1])
}

// Key returns the key of a client's bucket.
func (l *Limit) Key(client Tag, scope string) Key {
	k := Key{FormatVersion, scripts.Algorithms[l.Algorithm].Letter, '{'}
	copy(k[3:], client[:])
	k[labelOffset-1] = '}'
	if scope == "" {
		copy(k[labelOffset:], l.Label)
	} else {
		copy(k[labelOffset:], Label(l.Name, scope))
	}
	return k
}

// Tag returns the key's client.
func (k *Key) Tag() Tag { return Tag(k[3:]) }

// ban returns the key of the ban that goes with the bucket.
func (k Key) ban() Key {
	k[1] -= 'a' - 'A'
	return k
}

// history returns the key of the quota's other periods.
func (k Key) history() Key {
	k[1] = historyLetter
	return k
}

// receipt returns the key that says that the client has had the grant with that idempotency key.
func (k Key) receipt(idempotencyKey string) Key {
	digest := Digest(idempotencyKey)
	k[1] = receiptLetter
	copy(k[labelOffset:], digest[:])
	return k
}

// IsSaved reports whether a key without its prefix must outlast the process: a quota, or a part of its usage.
func IsSaved(name string) bool {
	return IsQuota(name) || name[1] == historyLetter || name[1] == receiptLetter || name[1] == indexLetter
}

// IsBan reports whether a key without its prefix is a ban's.
func IsBan(name string) bool { return name[1] < 'a' }

// IsQuota reports whether a key without its prefix is a quota's.
func IsQuota(name string) bool { return name[1] == scripts.Algorithms[scripts.Quota].Letter }

// Text returns the key without its padding.
func (k *Key) Text() []byte {
	n := len(k)
	for k[n-1] == 0 {
		n--
	}
	return k[:n]
}
