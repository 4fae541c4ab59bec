package identity

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"sluice/proxy/request"
)

// A Customer is the holder of a valid key.
type Customer struct {
	ID          KeyID
	Plan        string
	Limits      string // sizes that replace the plan's, in a form that only the store and the config know
	PeriodStart string // the date, as in 2026-01-31, on whose day its months and years start; "" for the calendar's
	Suspended   string // the reason; "" for a customer in good standing
}

// A KeyStore knows the customers and their keys. It answers from memory, and is
// safe for concurrent use.
type KeyStore interface {
	// Find returns the customer of a key that is valid at the given time.
	Find(secret string, now time.Time) (Customer, bool)
	// Customer returns the customer with an id.
	Customer(id KeyID) (Customer, bool)
	// KeysByPlan counts the keys of each plan.
	KeysByPlan() map[string]int
	// Ready reports whether the store has its customers. Until then no key can be judged.
	Ready() bool
}

// KeyPlaces are the places where requests carry a key, in the order in which they are tried.
type KeyPlaces []request.Place

// DefaultKeyPlaces are header:X-API-Key, then bearer.
func DefaultKeyPlaces() KeyPlaces {
	header, _ := request.ParseHeader("X-API-Key") // the name is valid
	return KeyPlaces{header, request.Bearer{}}
}

// ParseKeyPlace reads one of those places as the config spells it.
func ParseKeyPlace(text string) (place request.Place, err error) {
	switch kind, name, hasName := request.CutKind(text); {
	case kind == "bearer" && !hasName:
		place = request.Bearer{}
	case kind == "header":
		place, err = request.ParseHeader(name)
	case kind == "query" && name != "":
		place, err = request.ParseParameter(name)
	}
	if place == nil || err != nil {
		return nil, fmt.Errorf("%q is not a place for a key: use header:NAME, query:NAME or bearer", text)
	}
	return place, nil
}

// Carried reports whether the request has anything in a place for a key.
func (places KeyPlaces) Carried(r *request.Request) bool {
	return r.KeyID != "" || slices.ContainsFunc(places, func(place request.Place) bool { return place.Value(r) != "" })
}

// Digest returns the SHA-256 of a text.
func Digest(text string) [sha256.Size]byte {
	var buffer [128]byte // keeps the usual text off the heap
	return sha256.Sum256(append(buffer[:0], text...))
}
