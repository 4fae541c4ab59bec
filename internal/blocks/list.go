// Package blocks keeps the blocks that operators set while Sluice runs. Every instance
// holds the whole list, so the blocks stay in force whatever becomes of the store.
package blocks

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"sluice/internal/synced"
	"sluice/proxy/identity"
)

// ErrFull refuses a block beyond Max.
var ErrFull = fmt.Errorf("%d blocks are in force, which is the most: lift some, block a wider network, or use an ip_file in clients.block", Max)

// A List is the blocks in force. It is safe for concurrent use.
type List struct {
	syncer *synced.Syncer
	apply  func(identity.Networks)

	mu      sync.Mutex
	records records
	inForce []Block     // newest first; replaced, never changed
	expiry  *time.Timer // fires when the next block ends
}

// Open loads the blocks, if the store answers, and follows it until ctx ends. It
// passes the blocked networks to apply whenever they change.
func Open(ctx context.Context, store synced.Store, apply func(identity.Networks), log *zap.Logger) *List {
	l := &List{apply: apply, records: records{}}
	l.syncer = synced.Start(ctx, store, l.merge, log)
	_ = l.Sync() // the Syncer logs a failure, and keeps trying
	return l
}

// Sync takes in the changes of other instances and saves this one's. Call it before a
// change, so that the change counts as the newest, and after it. If it fails, changes
// hold on this instance and are saved as soon as they can be.
func (l *List) Sync() error { return l.syncer.Sync() }

// Blocks returns the blocks in force, newest first. The caller must not change them.
func (l *List) Blocks() []Block {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.inForce
}

// Covering returns the blocks that hold for all of a network.
func (l *List) Covering(network netip.Prefix) (covering []Block) {
	for _, b := range l.Blocks() {
		if b.Network.Bits() <= network.Bits() && b.Network.Contains(network.Addr()) {
			covering = append(covering, b)
		}
	}
	return covering
}

// Add blocks a plain network for a time or, if that is 0, until it is lifted. It
// replaces an earlier block of the same network.
func (l *List) Add(network netip.Prefix, length time.Duration, by string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now().UTC()
	if len(l.inForce) >= Max && !l.has(network, now) {
		return ErrFull
	}
	r := record{Block: Block{Network: network, By: by}}
	if length > 0 {
		r.Until = now.Add(length)
	}
	l.change(r, now)
	return nil
}

// Lift ends the block of exactly that network, and reports whether there was one.
func (l *List) Lift(network netip.Prefix, by string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now().UTC()
	if !l.has(network, now) {
		return false
	}
	l.change(record{Block: Block{Network: network, Until: now, By: by}, Lifted: true}, now)
	return true
}

func (l *List) has(network netip.Prefix, now time.Time) bool {
	r, ok := l.records[network]
	return ok && r.inForce(now)
}

// change dates a record after the one that it replaces, which a faster clock may have dated.
func (l *List) change(r record, now time.Time) {
	r.Since = now.Truncate(time.Microsecond)
	if last := l.records[r.Network].Since; !r.Since.After(last) {
		r.Since = last.Add(time.Microsecond)
	}
	l.records[r.Network] = r
	l.refresh(now)
}

func (l *List) merge(stored []record) []record {
	l.mu.Lock()
	defer l.mu.Unlock()
	theirs := make(records, len(stored))
	for _, r := range stored {
		theirs.add(r)
		l.records.add(r)
	}
	kept := l.refresh(time.Now())
	if slices.ContainsFunc(kept, func(r record) bool { return compare(r, theirs[r.Network]) != 0 }) {
		return kept
	}
	return nil
}

// refresh puts the records in force, and returns those that are still worth keeping.
func (l *List) refresh(now time.Time) []record {
	kept := l.records.prune(now)
	blocks, networks := make([]Block, 0, len(kept)), make([]netip.Prefix, 0, len(kept))
	var nextEnd time.Time
	for _, r := range kept {
		if !r.inForce(now) {
			break
		}
		blocks, networks = append(blocks, r.Block), append(networks, r.Network)
		if !r.Until.IsZero() && (nextEnd.IsZero() || r.Until.Before(nextEnd)) {
			nextEnd = r.Until
		}
	}
	if !slices.Equal(blocks, l.inForce) {
		l.inForce = blocks
		l.apply(identity.NewNetworks(networks))
	}
	l.refreshAt(nextEnd)
	return kept
}

// refreshAt replaces the timer, with none for the zero time.
func (l *List) refreshAt(end time.Time) {
	if l.expiry != nil {
		l.expiry.Stop()
	}
	if end.IsZero() {
		return
	}
	l.expiry = time.AfterFunc(time.Until(end), func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.refresh(time.Now())
	})
}
