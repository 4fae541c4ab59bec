package budget

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"time"
)

// evictionShare says how far below its limit an eviction takes a resource: by one
// part in this many. Ranking all connections is costly, and this makes it rare.
const evictionShare = 32

// cleanupTime is how long an eviction counts on the requests of a closed connection to
// end. Those that take longer hold a slot of a backend, and room is made elsewhere.
const cleanupTime = 500 * time.Millisecond

// enforce has connections closed if a resource is over its limit, and reports whether
// one was. It waits for that, so that a flood cannot grow faster than it is closed.
func (b *Budget) enforce() (wasOver bool) {
	// A round that is already running has ranked the connections without the caller's
	// latest charge. The one after it has not.
	for range 2 {
		if b.excess(Descriptors) <= 0 && b.excess(Memory) <= 0 {
			break
		}
		<-b.startEvicting()
		wasOver = true
	}
	return wasOver
}

// startEvicting starts a round of evictions unless one is running, and returns a channel
// that is closed at its end. All who wait for it then go on at once. Taking turns at
// a lock would keep closed connections, and their memory, waiting in line.
func (b *Budget) startEvicting() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.evicting == nil {
		b.evicting = make(chan struct{})
		go b.evictAll()
	}
	return b.evicting
}

func (b *Budget) evictAll() {
	for r := range resourceCount {
		b.report.add(b.evict(r))
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	close(b.evicting)
	b.evicting = nil
}

// An eviction is one round of closing connections.
type eviction struct {
	resource Resource
	closed   int64
	heaviest netip.Prefix // the network that lost the first connection
}

func (b *Budget) evict(r Resource) eviction {
	done := eviction{resource: r}
	excess := b.excess(r)
	if excess <= 0 {
		return done
	}
	excess += b.resources[r].limit.Load() / evictionShare
	for _, c := range rank(b.candidates(r)) {
		if excess <= 0 {
			break
		}
		if c.closed {
			if time.Since(c.closedAt) < cleanupTime {
				excess -= c.amount
			}
			c.conn.Evict(true) // its client may have closed it, which ends no request
			continue
		}
		excess -= c.amount
		if done.closed++; done.closed == 1 {
			done.heaviest = widest.of(c.client.Addr)
		}
		b.resources[r].evicted.Add(1)
		c.conn.Evict(c.busy)
		b.garbage.add(c.held[Memory], b.resources[Memory].limit.Load())
	}
	return done
}

// A candidate is a connection that could be closed.
type candidate struct {
	accountState
	conn   Connection
	amount int64 // what it holds of the resource that is short
	quiet  time.Duration

	position   int   // in the order so far
	groupHolds int64 // what its group still holds when its turn comes
}

func (b *Budget) candidates(r Resource) []*candidate {
	b.mu.Lock()
	accounts := slices.Collect(maps.Keys(b.accounts))
	b.mu.Unlock()
	all, candidates := make([]candidate, len(accounts)), make([]*candidate, len(accounts))
	for i, a := range accounts {
		state := a.state()
		all[i] = candidate{accountState: state, conn: a.conn, amount: state.held[r], quiet: a.conn.Quiet()}
		candidates[i] = &all[i]
	}
	return candidates
}

// A grouping puts the addresses that share a prefix together.
type grouping struct{ ipv4Bits, ipv6Bits int }

var (
	widest = grouping{16, 32}
	// groupings go from one client to a provider's network.
	groupings = []grouping{{32, 64}, {24, 48}, widest}
)

func (g grouping) of(addr netip.Addr) netip.Prefix {
	bits := g.ipv6Bits
	if addr.Is4() {
		bits = g.ipv4Bits
	}
	prefix, _ := addr.Prefix(bits) // the bits suit the address
	return prefix
}

// rank sorts the candidates in the order of closing. The next one always belongs to
// the network that then holds most, within that to the heaviest subnet and client,
// and of that client's it is the one idle for longest. So a flood costs its
// neighbours nothing while they hold less than it does. Trusted proxies come last.
func rank(candidates []*candidate) []*candidate {
	slices.SortFunc(candidates, func(a, b *candidate) int {
		return cmp.Or(falseFirst(a.closed, b.closed), falseFirst(a.busy, b.busy), cmp.Compare(b.quiet, a.quiet))
	})
	for _, g := range groupings {
		sortByGroup(candidates, g)
	}
	return candidates
}

// sortByGroup keeps the order within each group, and interleaves the groups so
// that the one that holds most always goes next.
func sortByGroup(candidates []*candidate, g grouping) {
	type group struct {
		network netip.Prefix
		trusted bool
	}
	holds := map[group]int64{}
	for i, c := range slices.Backward(candidates) {
		key := group{g.of(c.client.Addr), c.client.Trusted}
		c.position, c.groupHolds = i, holds[key]+c.amount
		holds[key] = c.groupHolds
	}
	slices.SortFunc(candidates, func(a, b *candidate) int {
		return cmp.Or(falseFirst(a.client.Trusted, b.client.Trusted), cmp.Compare(b.groupHolds, a.groupHolds), a.position-b.position)
	})
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}
