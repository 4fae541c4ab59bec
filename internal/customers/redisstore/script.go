// Package redisstore keeps customers in Redis, and keeps each instance's copy of them current.
//
// Every record has a version, and a copy takes a record only if that is newer than
// its own. So a Redis that comes back empty or older takes nothing away from a copy.
// customers.lua describes what is stored.
package redisstore

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"sluice/internal/customers"
	"sluice/internal/redisconn"
)

//go:embed customers.lua
var source string

var script = redis.NewScript(source)

// These sizes keep each call to a millisecond or two of Redis's one thread. A page
// of writes also has to fit Lua's stack, which takes 8,000 values, at four a customer.
const (
	readPage  = 500
	writePage = 100
)

// A position is a change in the log of changes.
type position struct{ number, version int64 }

// An entry is a customer as Redis holds it. Version 0 means that it never had one of this id.
type entry struct {
	id, line string
	version  int64
}

// A reply is what every action of the script returns.
type reply struct {
	mark    string
	head    position
	count   int  // of the ids that have a version
	lost    bool // some instance has changes that Redis lacks
	entries []entry
}

// call runs an action of the script. Its error is of the kind customers.ErrUnavailable.
func call(ctx context.Context, conn *redisconn.Conn, args ...any) (reply, error) {
	timed, cancel := context.WithTimeout(ctx, conn.Options().SocketTimeout())
	defer cancel()
	client, err := conn.Client(timed)
	if err != nil {
		return reply{}, unavailable(err)
	}
	parts, err := script.Run(timed, client, []string{conn.Prefix() + "customers"}, args...).Slice()
	if err == nil {
		return parseReply(parts)
	}
	if _, answered := errors.AsType[redis.Error](err); ctx.Err() == nil && (!answered || redisconn.ContainsAny(err.Error(), "READONLY", "CLUSTERDOWN")) {
		conn.Discard(client)
	}
	return reply{}, unavailable(err)
}

func unavailable(err error) error {
	fix := redisconn.FixFor(err)
	if redisconn.ContainsAny(err.Error(), "NOPERM", "ACL failure", "The user executing the script") {
		fix = "api_keys.store: redis needs +hmget +hset +hscan in the Redis user's ACL"
	}
	return customers.Errorf(customers.ErrUnavailable, "cannot reach the customers in Redis (%s): %s",
		redisconn.SafeText(err), cmp.Or(fix, "try again once Redis answers"))
}

var errBadReply = customers.Errorf(customers.ErrUnavailable, "the customers in Redis are not in the form that Sluice writes")

func parseReply(parts []any) (reply, error) {
	if len(parts) != 2 {
		return reply{}, errBadReply
	}
	state, list := texts(parts[0]), texts(parts[1])
	if len(state) != 5 {
		return reply{}, errBadReply
	}
	r := reply{mark: state[0], head: position{whole(state[1]), whole(state[2])}, count: int(whole(state[3])), lost: state[4] == "1"}
	r.entries = make([]entry, len(list)/2)
	for i := range r.entries {
		version, line, _ := strings.Cut(list[2*i+1], " ")
		r.entries[i] = entry{strings.TrimPrefix(list[2*i], "c:"), line, whole(version)}
	}
	return r, nil
}

func texts(part any) []string {
	items, _ := part.([]any)
	list := make([]string, len(items))
	for i, item := range items {
		list[i], _ = item.(string)
	}
	return list
}

func whole(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64) // the script writes these numbers
	return n
}

// writeAll stores entries in pages. One with a version is stored under that, unless Redis has a later one.
func writeAll(ctx context.Context, conn *redisconn.Conn, entries []entry) error {
	done := 0
	for page := range slices.Chunk(entries, writePage) {
		args := []any{"write"}
		for _, e := range page {
			args = append(args, e.id, e.version, e.line)
		}
		if _, err := call(ctx, conn, args...); err != nil {
			return fmt.Errorf("%w; %d of %d customers were written, and it is safe to repeat this", err, done, len(entries))
		}
		done += len(page)
	}
	return nil
}
