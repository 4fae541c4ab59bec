package queue

import (
	"container/list"
	"time"
)

const (
	// priorityWeight leaves the other class a tenth of the backend's time.
	priorityWeight = 9
	// maxIdleLines bounds the clients whose past use is remembered while they have no request here.
	maxIdleLines = 4096
	// firstGuess is the expected time of a request until one has been timed.
	firstGuess = 10 * time.Millisecond
)

// A tree holds the waiters, and each branch's account of backend time. Below the root
// are the classes, then the networks, and then a line of waiters for each client.
type tree struct {
	root     branch
	idle     list.List // of the lines with nothing waiting or running, oldest first
	arrivals uint64
}

// A turn is what a request was charged when it got its slot, to be corrected when it ends.
type turn struct {
	line     *branch
	expected [3]time.Duration // at its line, network and class
}

func classOf(priority bool) branchKey {
	if priority {
		return branchKey{name: "priority"}
	}
	return branchKey{}
}

// lineOf returns a client's line, and keeps it from being forgotten until the next rest.
func (t *tree) lineOf(c Client) *branch {
	if t.root.expected == 0 {
		t.root.expected = firstGuess
	}
	class := t.root.child(classOf(c.Priority))
	if c.Priority {
		class.weight = priorityWeight
	}
	network := branchKey{network: c.Network}
	if !c.Network.IsValid() {
		network.name = c.Name
	}
	line := class.child(network).child(branchKey{name: c.Name})
	if line.idle != nil {
		t.idle.Remove(line.idle)
		line.idle = nil
	}
	return line
}

// rest notes a line that may have become idle, and forgets the one that has been so for longest.
func (t *tree) rest(line *branch) {
	if line.waiting > 0 || line.running > 0 || line.idle != nil {
		return
	}
	if line.idle = t.idle.PushBack(line); t.idle.Len() <= maxIdleLines {
		return
	}
	for b := t.idle.Remove(t.idle.Front()).(*branch); b.parent != nil && len(b.children) == 0; b = b.parent {
		delete(b.parent.children, b.key)
	}
}

func (t *tree) add(w *waiter) {
	t.arrivals++
	w.line = t.lineOf(w.client)
	w.place = w.line.waiters.PushBack(w)
	for b := w.line; b != nil; b = b.parent {
		b.addWaiter(t.arrivals)
	}
}

func (t *tree) remove(w *waiter) {
	w.line.waiters.Remove(w.place)
	w.place = nil
	for b := w.line; b != nil; b = b.parent {
		b.removeWaiter()
	}
	t.rest(w.line)
}

// next returns the waiter whose turn it is, and charges the turn. The caller removes it.
func (t *tree) next() (*waiter, turn) {
	line := &t.root
	for line.byTurn.Len() > 0 {
		line = line.byTurn.first()
	}
	t.arrivals++
	taken := turn{line: line}
	for i, b := 0, line; b.parent != nil; i, b = i+1, b.parent {
		taken.expected[i] = b.takeTurn(t.arrivals)
	}
	line.running++
	return line.waiters.Front().Value.(*waiter), taken
}

// charge corrects a turn to the time that its request took. The turn is zero for one that did not wait.
func (t *tree) charge(c Client, taken turn, took time.Duration) {
	line := taken.line
	if line == nil {
		line = t.lineOf(c)
	} else {
		line.running--
	}
	for i, b := 0, line; b.parent != nil; i, b = i+1, b.parent {
		b.correct(taken.expected[i], took)
	}
	t.root.learn(took)
	t.rest(line)
}

// leastDeserving picks the waiter to shed from a queue of that size: the newest of the
// longest line in the longest network. Among equals it is the newcomer. The class
// without priority goes first, down to the tenth of the queue that is kept for it.
func (t *tree) leastDeserving(newcomer *waiter, size int) *waiter {
	b, priority := t.root.children[classOf(false)], t.root.children[classOf(true)]
	if b == nil || priority != nil && priority.waiting > 0 && b.waiting <= size/(priorityWeight+1) {
		b = priority
	}
	for _, own := range [...]*branch{newcomer.line.parent, newcomer.line} {
		if longest := b.byLength.first(); own.parent == b && own.waiting >= longest.waiting {
			b = own
		} else {
			b = longest
		}
	}
	return b.waiters.Back().Value.(*waiter)
}
