// Package spool holds bodies on their way between a client and a backend, so that
// neither waits for the other. The first bytes stay in memory and the rest goes to
// an unlinked temporary file, within bounds for one body, one network and all.
package spool

import (
	"net/netip"
	"sync"
)

// A Size is an amount of room, in bytes.
type Size struct{ Memory, Disk int64 }

func (s Size) plus(other Size) Size { return Size{s.Memory + other.Memory, s.Disk + other.Disk} }
func (s Size) negative() Size       { return Size{-s.Memory, -s.Disk} }

// hasRoom looks only at the kinds of room that are asked for.
func (s Size) hasRoom(more, bound Size) bool {
	return (more.Memory == 0 || s.Memory+more.Memory <= bound.Memory) && (more.Disk == 0 || s.Disk+more.Disk <= bound.Disk)
}

// Bounds say how much room bodies may take. Whatever they say, a body can have one
// block of memory, without which it could not even stream.
type Bounds struct{ Body, Network, All Size }

// DefaultBounds are those that the manual states.
var DefaultBounds = Bounds{
	Body:    Size{Memory: 256 << 10, Disk: 256 << 20},
	Network: Size{Memory: 8 << 20, Disk: 1 << 30},
	All:     Size{Memory: 64 << 20, Disk: 4 << 30},
}

// A Network is whose share a body takes: a range of addresses, or else a customer's name.
type Network struct {
	Prefix netip.Prefix
	Name   string
}

// A Store shares out the room for bodies. It is safe for concurrent use.
type Store struct {
	bounds Bounds
	disk   disk

	mu       sync.Mutex
	used     Size
	networks map[Network]Size // only those that use any
}

// NewStore returns a store whose files are in the system's temporary folder.
// It calls onDiskError when a file cannot be created or written.
func NewStore(bounds Bounds, onDiskError func(error)) *Store {
	return &Store{bounds: bounds, disk: newDisk(onDiskError), networks: map[Network]Size{}}
}

// Fits reports whether a body of that length is within the bound for one body.
func (s *Store) Fits(length int64) bool { return length <= s.bounds.Body.Memory+s.bounds.Body.Disk }

// Used returns the room that all bodies take now.
func (s *Store) Used() Size {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.used
}

// An account is the room that one body takes. It is used under its Buffer's lock.
type account struct {
	store   *Store
	network Network
	used    Size
}

// take adds to the account if all three bounds allow it.
func (a *account) take(more Size) bool {
	s := a.store
	s.mu.Lock()
	defer s.mu.Unlock()
	allowed := more.Memory > 0 && a.used.Memory == 0 || a.used.hasRoom(more, s.bounds.Body) &&
		s.networks[a.network].hasRoom(more, s.bounds.Network) && s.used.hasRoom(more, s.bounds.All)
	if allowed {
		a.add(more)
	}
	return allowed
}

func (a *account) giveBack(room Size) {
	a.store.mu.Lock()
	defer a.store.mu.Unlock()
	a.add(room.negative())
}

func (a *account) add(change Size) {
	s := a.store
	a.used, s.used = a.used.plus(change), s.used.plus(change)
	if s.networks[a.network] = s.networks[a.network].plus(change); s.networks[a.network] == (Size{}) {
		delete(s.networks, a.network)
	}
}
