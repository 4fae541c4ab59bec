package redisstore

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"sluice/internal/customers"
	"sluice/internal/redisconn"
)

// A Store is the customers.Store of the commands, which have no copy of their own.
type Store struct{ Conn *redisconn.Conn }

// errLost keeps a command from taking what is left in Redis for the truth. A change
// to an older record would, for one, bring back a key that has been revoked since.
var errLost = customers.Errorf(customers.ErrUnavailable, `Redis has lost customers that a running instance still has: write them back with "sluice customers restore"`)

// Get returns a customer's record, or nil.
func (s Store) Get(ctx context.Context, id string) (*customers.Record, error) {
	got, err := get(ctx, s.Conn, id)
	if err != nil {
		return nil, err
	}
	e, err := unlessLost(got)
	if err != nil {
		return nil, err
	}
	return customers.Decode(e.line)
}

func unlessLost(got reply) (entry, error) {
	if got.lost {
		return entry{}, errLost
	}
	return got.entries[0], nil
}

// Load reads all customers.
func (s Store) Load(ctx context.Context) (*customers.Index, error) {
	index, lost, err := s.load(ctx)
	if lost {
		return nil, errLost
	}
	return index, err
}

func (s Store) load(ctx context.Context) (_ *customers.Index, lost bool, _ error) {
	r := newReplica(s.Conn)
	for {
		switch p, err := r.step(ctx, false); {
		case err != nil:
			return nil, false, err
		case p.caughtUp:
			r.index.SetReady()
			return r.index, p.lost, nil
		}
	}
}

// Update changes one customer.
func (s Store) Update(ctx context.Context, id string, change customers.Change) error {
	_, err := update(ctx, s.Conn, id, change, unlessLost)
	return err
}

// ListKeys returns the keys in the order of their customers' ids.
func (s Store) ListKeys(ctx context.Context) (keys []customers.ListedKey, _ error) {
	index, err := s.Load(ctx)
	if err != nil {
		return nil, err
	}
	for record, err := range index.Sorted("") {
		if err != nil {
			return nil, err
		}
		for _, key := range record.Keys {
			listed := customers.ListedKey{ID: record.ID, Plan: cmp.Or(key.Plan, record.Plan)}
			if !key.Expires.IsZero() {
				listed.Expires = key.Expires.Format(time.RFC3339)
			}
			keys = append(keys, listed)
		}
	}
	return keys, nil
}

// RevokeKeys removes a customer's keys, and keeps its record.
func (s Store) RevokeKeys(ctx context.Context, id string) (done customers.Revocation, err error) {
	err = s.Update(ctx, id, func(r *customers.Record) (*customers.Record, error) {
		if done.Removed = 0; r != nil {
			done.Removed, r.Keys = len(r.Keys), nil
		}
		return r, nil
	})
	return done, err
}

// Import writes in pages, so one that is cut short has stored a part.
func (s Store) Import(ctx context.Context, from *customers.Index, replace bool) (customers.Imported, error) {
	stored, lost, err := s.load(ctx)
	if err != nil {
		return customers.Imported{}, err
	}
	writes, counts, err := customers.PlanImport(stored, from, replace)
	if err != nil {
		return customers.Imported{}, err
	}
	entries := make([]entry, 0, len(writes))
	for _, w := range writes {
		if err := checkKeyCount(stored.Line(w.ID), w.Line); err != nil {
			return customers.Imported{}, fmt.Errorf("%q: %w; nothing was imported", w.ID, err)
		}
		entries = append(entries, entry{id: w.ID, line: w.Line})
	}
	if lost { // what is unchanged in Redis may differ in an instance's copy
		for id, line := range from.Lines() {
			if stored.Line(id) == line {
				entries = append(entries, entry{id: id, line: line})
			}
		}
	}
	return counts, writeAll(ctx, s.Conn, entries)
}
