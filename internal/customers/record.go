// Package customers defines a customer's record and the changes to it, and keeps
// records in memory for requests. Packages keysfile and redisstore store them.
package customers

import (
	"encoding/json"
	"slices"
)

// A Record is all that is stored of a customer.
type Record struct {
	ID          string `json:"id"`
	Plan        string `json:"plan,omitzero"`
	Limits      Sizes  `json:"limits,omitempty"`
	PeriodStart string `json:"period_start,omitzero"` // a date, as in 2026-01-31
	Suspended   string `json:"suspended,omitzero"`    // the reason
	Keys        []Key  `json:"keys,omitempty"`
}

// A Size replaces the given parts of a limit's size for one customer.
type Size struct {
	Name    string `json:"name"`
	Rate    string `json:"rate,omitzero"`
	Burst   *int64 `json:"burst,omitzero"`
	Initial *int64 `json:"initial,omitzero"`
	MaxWait string `json:"max_wait,omitzero"`
	Max     *int64 `json:"max,omitzero"`
}

// Sizes are a customer's own sizes, at most one for each limit.
type Sizes []Size

// String gives the sizes as one line of JSON, or "" for none.
func (s Sizes) String() string {
	if len(s) == 0 {
		return ""
	}
	text, _ := json.Marshal(s) // strings and numbers cannot fail
	return string(text)
}

// ParseSizes is the inverse of [Sizes.String].
func ParseSizes(text string) (s Sizes, err error) {
	if text != "" {
		err = json.Unmarshal([]byte(text), &s)
	}
	return s, err
}

// Clone returns a record whose list of keys can be changed on its own.
func (r Record) Clone() *Record {
	r.Keys = slices.Clone(r.Keys)
	return &r
}

// Equal reports whether two records, of which either may be nil, say the same.
func (r *Record) Equal(other *Record) bool { return Encode(r) == Encode(other) }
