package customers

import (
	"encoding/hex"
	"errors"
	"iter"
	"strconv"
	"strings"
	"time"

	"sluice/proxy/identity"
)

// Encode gives a record as the line that Redis and an Index hold, or "" for nil. Its
// fields are the id, plan, period_start, suspended and limits, and then one for each
// key. A tab ends each field, and none can contain one. A key's field is its hash,
// its expiry in Unix microseconds and its plan, with a space between them; the last
// two may be empty. A request reads the line without allocating.
func Encode(r *Record) string {
	if r == nil {
		return ""
	}
	line := make([]byte, 0, 256)
	for _, field := range [customerFields]string{r.ID, r.Plan, r.PeriodStart, r.Suspended, r.Limits.String()} {
		line = append(append(line, field...), '\t')
	}
	for _, key := range r.Keys {
		line = append(hex.AppendEncode(line, key.SHA256[:]), ' ')
		if !key.Expires.IsZero() {
			line = strconv.AppendInt(line, key.Expires.UnixMicro(), 10)
		}
		line = append(append(append(line, ' '), key.Plan...), '\t')
	}
	return string(line)
}

var errBadLine = errors.New("a stored customer is not in the form that Sluice writes")

// Decode is the inverse of Encode.
func Decode(line string) (*Record, error) {
	if line == "" {
		return nil, nil
	}
	c, keysAt := decodeCustomer(line)
	limits, err := ParseSizes(c.Limits)
	if err != nil || !wellFormed(line) {
		return nil, errBadLine
	}
	r := &Record{ID: string(c.ID), Plan: c.Plan, Limits: limits, PeriodStart: c.PeriodStart, Suspended: c.Suspended}
	for _, field := range keyFields(line, keysAt) {
		key := Key{}
		key.SHA256, _ = ParseHash(field[:hashDigits]) // the line is well formed
		key.Expires, key.Plan = decodeKeyTerms(field)
		r.Keys = append(r.Keys, key)
	}
	return r, nil
}

const (
	customerFields = 5
	hashDigits     = 2 * len(Hash{})
)

// CountKeys returns the number of keys in an encoded record.
func CountKeys(line string) int { return max(0, strings.Count(line, "\t")-customerFields) }

// wellFormed reports whether the functions below can take a line apart.
func wellFormed(line string) bool {
	if strings.Count(line, "\t") < customerFields || !strings.HasSuffix(line, "\t") {
		return false
	}
	_, keysAt := decodeCustomer(line)
	for _, field := range keyFields(line, keysAt) {
		if strings.IndexByte(field, ' ') != hashDigits {
			return false
		}
	}
	return true
}

// decodeCustomer reads the fields before the keys, and returns where the keys start.
func decodeCustomer(line string) (_ identity.Customer, keysAt int) {
	var f [customerFields]string
	for i := range f {
		f[i] = fieldAt(line, keysAt)
		keysAt += len(f[i]) + 1
	}
	return identity.Customer{ID: identity.KeyID(f[0]), Plan: f[1], PeriodStart: f[2], Suspended: f[3], Limits: f[4]}, keysAt
}

func fieldAt(line string, at int) string {
	if line[at] == '\t' { // most fields are empty
		return ""
	}
	return line[at : at+strings.IndexByte(line[at:], '\t')]
}

// keyFields yields each key's field and its position in the line.
func keyFields(line string, at int) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for at < len(line) {
			field := fieldAt(line, at)
			if !yield(at, field) {
				return
			}
			at += len(field) + 1
		}
	}
}

// decodeKeyTerms reads what follows the hash in a key's field.
func decodeKeyTerms(field string) (expires time.Time, plan string) {
	digits, plan, _ := strings.Cut(field[hashDigits+1:], " ")
	if digits != "" {
		micros, _ := strconv.ParseInt(digits, 10, 64) // an unreadable expiry is long past
		expires = time.UnixMicro(micros).UTC()
	}
	return expires, plan
}
