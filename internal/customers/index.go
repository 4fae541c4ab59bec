package customers

import (
	"cmp"
	"hash/maphash"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"sluice/proxy/identity"
)

// An Index holds customers in memory, and is the identity.KeyStore that requests ask.
// Its maps and lists hold no pointers. It is safe for concurrent use.
type Index struct {
	ready atomic.Bool
	seed  maphash.Seed

	mu     sync.RWMutex
	lines  lines // by Slot: an encoded record, or the id alone after a deletion
	byID   map[uint64]Slot
	byHash map[Hash]keyPlace
	byPlan map[string]*holders
}

// A Slot numbers an id within an Index, from 0 up. The id keeps it after a deletion.
type Slot = uint32

// A keyPlace is a key's customer, and the position of its field in the customer's line.
type keyPlace struct {
	slot Slot
	at   uint32
}

type holders struct{ customers, keys int }

// NewIndex returns an empty index that is not yet ready.
func NewIndex() *Index { return NewIndexFor(0) }

// NewIndexFor is NewIndex with room for about so many customers.
func NewIndexFor(size int) *Index {
	return &Index{seed: maphash.MakeSeed(), byID: make(map[uint64]Slot, size), byHash: make(map[Hash]keyPlace, size), byPlan: map[string]*holders{}}
}

// Clone returns a copy that can be changed on its own.
func (x *Index) Clone() *Index {
	x.mu.RLock()
	defer x.mu.RUnlock()
	c := &Index{seed: x.seed, lines: x.lines.clone(), byID: maps.Clone(x.byID), byHash: maps.Clone(x.byHash), byPlan: map[string]*holders{}}
	for plan, h := range x.byPlan {
		c.byPlan[plan] = new(*h)
	}
	c.ready.Store(x.Ready())
	return c
}

// SetReady says that the index has been given all customers.
func (x *Index) SetReady() { x.ready.Store(true) }

// Ready reports whether a key that is not found is surely invalid.
func (x *Index) Ready() bool { return x.ready.Load() }

// Add stores a valid record, in place of any with its id.
func (x *Index) Add(r *Record) { _, _ = x.Set(r.ID, Encode(r)) }

// Set stores an encoded record, or deletes the customer if the line is empty.
func (x *Index) Set(id, line string) (Slot, error) {
	if strings.Contains(id, "\t") || line != "" && (!wellFormed(line) || idOf(line) != id) {
		return 0, errBadLine
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	slot, hash, known := x.find(id)
	if known {
		x.link(slot, -1)
		x.lines.set(slot, cmp.Or(line, id))
	} else {
		slot = x.lines.add(cmp.Or(line, id))
		x.byID[hash] = slot
	}
	x.link(slot, +1)
	return slot, nil
}

func idOf(line string) string {
	id, _, _ := strings.Cut(line, "\t")
	return id
}

func isDeleted(line string) bool { return !strings.HasSuffix(line, "\t") }

// find returns an id's slot, or else its free place in byID. Ids whose hashes
// collide take the next free number, which works because none is ever removed.
func (x *Index) find(id string) (_ Slot, hash uint64, known bool) {
	for hash = maphash.String(x.seed, id); ; hash++ {
		if slot, taken := x.byID[hash]; !taken || idOf(x.lines.get(slot)) == id {
			return slot, hash, taken
		}
	}
}

// link adds a slot's keys and counts to the maps, or with a sign of -1 takes them out.
func (x *Index) link(slot Slot, sign int) {
	line := x.lines.get(slot)
	if isDeleted(line) {
		return
	}
	c, keysAt := decodeCustomer(line)
	x.holdersOf(c.Plan).customers += sign
	for at, field := range keyFields(line, keysAt) {
		_, plan := decodeKeyTerms(field)
		x.holdersOf(cmp.Or(plan, c.Plan)).keys += sign
		switch hash, err := ParseHash(field[:hashDigits]); {
		case err != nil:
		case sign > 0:
			x.byHash[hash] = keyPlace{slot, uint32(at)}
		case x.byHash[hash].slot == slot: // an import may have given the key to another customer first
			delete(x.byHash, hash)
		}
	}
}

func (x *Index) holdersOf(plan string) *holders {
	h := x.byPlan[plan]
	if h == nil {
		h = new(holders)
		x.byPlan[strings.Clone(plan)] = h
	}
	return h
}

// Find compares only digests, so the time that it takes tells nothing about a key.
func (x *Index) Find(secret string, now time.Time) (identity.Customer, bool) {
	line, at := x.lineOfKey(identity.Digest(secret))
	if line == "" {
		return identity.Customer{}, false
	}
	expires, plan := decodeKeyTerms(fieldAt(line, at))
	if !expires.IsZero() && !now.Before(expires) {
		return identity.Customer{}, false
	}
	c, _ := decodeCustomer(line)
	c.Plan = cmp.Or(plan, c.Plan)
	return c, true
}

func (x *Index) lineOfKey(hash Hash) (line string, at int) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	place, ok := x.byHash[hash]
	if !ok {
		return "", 0
	}
	return x.lines.get(place.slot), int(place.at)
}

// Holder returns the id of the customer who has a key, or "".
func (x *Index) Holder(hash Hash) string {
	line, _ := x.lineOfKey(hash)
	return idOf(line)
}

// Slot returns the slot of an id that the index has met.
func (x *Index) Slot(id string) (Slot, bool) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	slot, _, known := x.find(id)
	return slot, known
}

// At returns the id in a slot and its encoded record, which is "" after a deletion.
func (x *Index) At(slot Slot) (id, line string) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	if line = x.lines.get(slot); isDeleted(line) {
		return line, ""
	}
	return idOf(line), line
}

// Line returns a customer's encoded record, or "".
func (x *Index) Line(id string) (line string) {
	if slot, known := x.Slot(id); known {
		_, line = x.At(slot)
	}
	return line
}

// Customer finds a customer by id, whether or not it has keys.
func (x *Index) Customer(id identity.KeyID) (c identity.Customer, found bool) {
	line := x.Line(string(id))
	if line != "" {
		c, _ = decodeCustomer(line)
	}
	return c, line != ""
}

// KeysByPlan counts the keys of each plan that has any.
func (x *Index) KeysByPlan() map[string]int {
	return x.countByPlan(func(h *holders) int { return h.keys })
}

// CustomersByPlan counts the customers of each plan that has any.
func (x *Index) CustomersByPlan() map[string]int {
	return x.countByPlan(func(h *holders) int { return h.customers })
}

func (x *Index) countByPlan(count func(*holders) int) map[string]int {
	x.mu.RLock()
	defer x.mu.RUnlock()
	counts := map[string]int{}
	for plan, h := range x.byPlan {
		counts[plan] = count(h)
	}
	maps.DeleteFunc(counts, func(_ string, n int) bool { return n == 0 })
	return counts
}
