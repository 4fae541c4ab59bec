package redisstore

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"sluice/internal/customers"
	"sluice/internal/redisconn"
)

const (
	// maxKeys keeps a record small enough to be read and written in one short call.
	maxKeys = 1000
	// updateTimeout bounds the attempts at one change.
	updateTimeout = 8 * time.Second
)

// update reads a record, changes it, and stores the result if nobody else has changed
// it meanwhile; otherwise it starts again. The function base picks the entry to start
// from. It returns the entry that is then in force.
func update(ctx context.Context, conn *redisconn.Conn, id string, change customers.Change, base func(reply) (entry, error)) (entry, error) {
	for start, attempt := time.Now(), 1; time.Since(start) < updateTimeout; attempt++ {
		got, err := get(ctx, conn, id)
		if err != nil {
			return entry{}, err
		}
		stored := got.entries[0]
		old, err := base(got)
		if err != nil {
			return entry{}, err
		}
		line, err := changeLine(old.line, change)
		if err != nil || old == stored && line == stored.line {
			return stored, err
		}
		done, err := call(ctx, conn, "update", id, stored.version, old.version, line)
		if err != nil {
			return entry{}, fmt.Errorf("%w; the change may have been made", err)
		}
		if len(done.entries) == 1 {
			return done.entries[0], nil
		}
		time.Sleep(rand.N(time.Duration(min(attempt, 50)) * time.Millisecond))
	}
	return entry{}, customers.Errorf(customers.ErrUnavailable, "too many changes to this customer are under way: try again")
}

// get returns a reply with one entry.
func get(ctx context.Context, conn *redisconn.Conn, id string) (reply, error) {
	got, err := call(ctx, conn, "get", id)
	if err == nil && len(got.entries) != 1 {
		err = errBadReply
	}
	return got, err
}

func changeLine(line string, change customers.Change) (string, error) {
	record, err := customers.Decode(line)
	if err != nil {
		return "", err
	}
	if record, err = change(record); err != nil {
		return "", err
	}
	changed := customers.Encode(record)
	return changed, checkKeyCount(line, changed)
}

// checkKeyCount refuses to take a customer past maxKeys. One who is past it already may keep or revoke keys.
func checkKeyCount(before, after string) error {
	if n := customers.CountKeys(after); n > maxKeys && n > customers.CountKeys(before) {
		return customers.Errorf(customers.ErrConflict, "keys: a customer can have at most %d: revoke some", maxKeys)
	}
	return nil
}
