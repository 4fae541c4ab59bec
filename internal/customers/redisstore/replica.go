package redisstore

import (
	"context"
	"sync"

	"sluice/internal/customers"
	"sluice/internal/redisconn"
)

// A replica is a copy of the customers, and how it compares with Redis.
type replica struct {
	conn  *redisconn.Conn
	index *customers.Index

	// These belong to the one goroutine that calls step.
	at     position // all changes up to here are in the copy, once the scan has ended
	cursor string   // of the scan under way; "" when there is none

	mu       sync.Mutex
	versions []versions              // by the index's slots
	inRedis  int                     // the ids that Redis has shown since the last scan began
	current  int                     // those of them that it has in the copy's version
	written  map[customers.Slot]bool // by this instance since the last step began
}

func newReplica(conn *redisconn.Conn) *replica {
	return &replica{conn: conn, index: customers.NewIndex(), at: position{number: -1}, written: map[customers.Slot]bool{}}
}

// progress is what one step has found.
type progress struct {
	caughtUp bool // the copy has all that Redis had
	lost     bool // some instance has changes that Redis lacks
	empty    bool // Redis has never stored a customer
}

// step reads the next changes and, while a scan is under way, its next page. So
// a revocation takes no longer to arrive during a scan of a million customers.
func (r *replica) step(ctx context.Context, sayLost bool) (progress, error) {
	r.mu.Lock()
	clear(r.written)
	r.mu.Unlock()
	next, err := call(ctx, r.conn, "follow", max(r.at.number, 0), r.at.version, readPage, sayLost)
	if err != nil {
		return progress{}, err
	}
	if r.at.number < 0 || next.mark == "-1" {
		r.startScan(next.head)
		return progress{}, nil
	}
	if err := r.take(next.entries); err != nil {
		return progress{}, err
	}
	r.at = position{r.at.number + int64(len(next.entries)), whole(next.mark)}
	switch {
	case r.cursor != "":
		return progress{}, r.scan(ctx)
	case r.at != next.head:
		return progress{}, nil
	case r.shown() < next.count: // a cursor means nothing to the server that takes over in a failover
		r.startScan(next.head)
		return progress{}, errIncomplete
	}
	return progress{caughtUp: true, lost: next.lost, empty: next.count == 0}, nil
}

var errIncomplete = customers.Errorf(customers.ErrUnavailable, "Redis gave only a part of its customers, as it can in a failover: try again")

func (r *replica) startScan(head position) {
	r.at, r.cursor = head, "0"
	r.mu.Lock()
	defer r.mu.Unlock()
	r.inRedis, r.current = 0, 0
	for i := range r.versions {
		r.versions[i].redis = 0
	}
}

func (r *replica) scan(ctx context.Context) error {
	page, err := call(ctx, r.conn, "scan", r.cursor, readPage)
	if err == nil {
		err = r.take(page.entries)
	}
	if err != nil {
		return err
	}
	if r.cursor = page.mark; r.cursor == "0" {
		r.cursor = ""
	}
	return nil
}
