package queue

import (
	"cmp"
	"container/heap"
	"container/list"
	"net/netip"
	"time"
)

type branchKey struct {
	network netip.Prefix
	name    string
}

// A branch is a class, a network or a client's line. Its children take turns by
// self-clocked fair queueing (Golestani, 1994). Each has an account of the backend time
// that it has used, and the one whose account will be lowest after its next request
// goes first. A child that starts to wait has its account raised to the parent's
// clock, so that it cannot save up turns.
type branch struct {
	key      branchKey
	parent   *branch
	children map[branchKey]*branch
	weight   time.Duration // divides what is charged to the account

	waiting  int           // requests, in all that is below
	account  time.Duration // on the parent's clock
	expected time.Duration // of a request: a moving average
	arrival  uint64        // of two equal accounts, the earlier arrival goes first
	clock    time.Duration // the account of the child that last took a turn

	byTurn, byLength branchHeap // the children that have waiters
	position         [2]int     // in the parent's two heaps

	// These are a line's.
	waiters list.List // of *waiter, oldest first
	running int       // requests that waited and now hold a slot
	idle    *list.Element
}

// child returns the child of that key. A new one is expected to be like its siblings.
func (b *branch) child(key branchKey) *branch {
	c := b.children[key]
	if c == nil {
		if b.children == nil {
			b.children, b.byLength.order = map[branchKey]*branch{}, longestFirst
		}
		c = &branch{key: key, parent: b, weight: 1, account: b.clock, expected: b.expected}
		b.children[key] = c
	}
	return c
}

func (b *branch) due() time.Duration { return b.account + b.expected/b.weight }

func (b *branch) addWaiter(arrival uint64) {
	b.waiting++
	switch p := b.parent; {
	case p == nil:
	case b.waiting == 1:
		b.account, b.arrival = max(b.account, p.clock), arrival
		heap.Push(&p.byTurn, b)
		heap.Push(&p.byLength, b)
	default:
		heap.Fix(&p.byLength, b.position[longestFirst])
	}
}

func (b *branch) removeWaiter() {
	b.waiting--
	switch p := b.parent; {
	case p == nil:
	case b.waiting == 0:
		heap.Remove(&p.byTurn, b.position[dueFirst])
		heap.Remove(&p.byLength, b.position[longestFirst])
	default:
		heap.Fix(&p.byLength, b.position[longestFirst])
	}
}

// takeTurn charges the expected time of a request, and returns it.
func (b *branch) takeTurn(arrival uint64) time.Duration {
	b.account, b.arrival = b.due(), arrival
	b.parent.clock = max(b.parent.clock, b.account)
	heap.Fix(&b.parent.byTurn, b.position[dueFirst])
	return b.expected
}

// correct replaces what a request was charged, which is 0 if it did not wait, by the time that it took.
func (b *branch) correct(charged, took time.Duration) {
	if charged == 0 && b.waiting == 0 {
		b.account = max(b.account, b.parent.clock)
	}
	b.account += (took - charged) / b.weight
	if b.learn(took); b.waiting > 0 {
		heap.Fix(&b.parent.byTurn, b.position[dueFirst])
	}
}

func (b *branch) learn(took time.Duration) { b.expected = max((b.expected+took)/2, time.Microsecond) }

// The orders of a branchHeap.
const (
	dueFirst = iota
	longestFirst
)

// A branchHeap implements heap.Interface.
type branchHeap struct {
	order    int
	branches []*branch
}

func (h *branchHeap) first() *branch { return h.branches[0] }
func (h *branchHeap) Len() int       { return len(h.branches) }

func (h *branchHeap) Less(i, j int) bool {
	a, b := h.branches[i], h.branches[j]
	if h.order == longestFirst {
		return a.waiting > b.waiting
	}
	return cmp.Or(cmp.Compare(a.due(), b.due()), cmp.Compare(a.arrival, b.arrival)) < 0
}

func (h *branchHeap) Swap(i, j int) {
	h.branches[i], h.branches[j] = h.branches[j], h.branches[i]
	h.branches[i].position[h.order], h.branches[j].position[h.order] = i, j
}

func (h *branchHeap) Push(x any) {
	b := x.(*branch)
	b.position[h.order] = len(h.branches)
	h.branches = append(h.branches, b)
}

func (h *branchHeap) Pop() any {
	last := len(h.branches) - 1
	b := h.branches[last]
	h.branches[last], h.branches = nil, h.branches[:last]
	return b
}
