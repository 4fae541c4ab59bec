package customers

import (
	"context"
	"errors"
	"fmt"
)

// A Change makes a customer's new record from a copy of the old one, which it may
// alter. Nil stands for no record. It runs again if another change came first.
type Change func(old *Record) (*Record, error)

// A Store is the place where customers are kept, as the commands use it.
type Store interface {
	// Get returns a customer's record, or nil.
	Get(ctx context.Context, id string) (*Record, error)
	// Load reads all customers.
	Load(ctx context.Context) (*Index, error)
	// Update changes one customer, and loses no change that is made at the same time.
	Update(ctx context.Context, id string, change Change) error
	// ListKeys returns all keys.
	ListKeys(ctx context.Context) ([]ListedKey, error)
	// RevokeKeys removes all keys of a customer. It needs less to be in order than Update does.
	RevokeKeys(ctx context.Context, id string) (Revocation, error)
	// Import stores the given records in place of those with their ids. With
	// replace, it deletes all others.
	Import(ctx context.Context, from *Index, replace bool) (Imported, error)
}

// A ListedKey is a key without its secret. A variable that is not set stays as the keys file has it.
type ListedKey struct{ ID, Plan, Expires string }

// A Revocation is what RevokeKeys did.
type Revocation struct {
	Removed int
	Errors  error // those left in a keys file, which keep a server from taking it up
}

// A Live is a serving process's copy of a store.
type Live interface {
	// Index returns the copy.
	Index() *Index
	// Plans returns the plans in force.
	Plans() Plans
	// Update is that of Store. The change is in the copy when it returns.
	Update(ctx context.Context, id string, change Change) error
	// Restore writes back what the store has lost, and returns the number of customers.
	Restore(ctx context.Context) (int, error)
	Status() Status
}

// Status is the state of a Live.
type Status struct {
	Store       string `json:"store"`        // file or redis; "" without api_keys
	Ready       bool   `json:"ready"`        // there is a copy
	Up          bool   `json:"up"`           // the copy follows the store
	Count       int    `json:"count"`        // of customers in the copy
	Lost        int    `json:"lost"`         // customers whose last change Redis no longer has
	WithoutPlan int    `json:"without_plan"` // customers whose plan the config lacks
}

// StatusOf returns the part of a status that a copy and the plans tell.
func StatusOf(store string, x *Index, plans Plans) Status {
	s := Status{Store: store, Ready: x.Ready(), Up: true}
	for plan, n := range x.CustomersByPlan() {
		if s.Count += n; !plans.Allow(plan) {
			s.WithoutPlan += n
		}
	}
	return s
}

// The kinds of error that a change can meet. Test for them with errors.Is.
var (
	ErrInvalid     = errors.New("the input is not valid")
	ErrNotFound    = errors.New("there is no such customer or key")
	ErrConflict    = errors.New("the store's contents do not allow the change")
	ErrUnavailable = errors.New("the store cannot be used now")
)

// ErrNoCustomer does not quote the id, in case a key was given in its place.
var ErrNoCustomer = Errorf(ErrNotFound, "no customer has that id")

// ErrNotReady is the answer of an instance that has never had a copy.
var ErrNotReady = Errorf(ErrUnavailable, "this instance has not read the customers from Redis yet: see its log")

// Errorf returns an error of one of those kinds, whose text is the message alone.
func Errorf(kind error, format string, args ...any) error {
	return kindError{fmt.Errorf(format, args...), kind}
}

type kindError struct {
	error
	kind error
}

func (e kindError) Unwrap() []error { return []error{e.error, e.kind} }
