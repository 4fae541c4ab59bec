package queue

import (
	"cmp"
	"slices"
	"time"
)

const (
	// busyAfter is how long a request may stand first in its line before the backend is
	// busy. Time behind a client's own requests does not count: the queue deals with that.
	busyAfter = time.Second
	busyFor   = 30 * time.Second
	// reportEvery is the least time between two reports of shedding.
	reportEvery = 30 * time.Second
	// reportedNetworks is the length of Overload.Heaviest.
	reportedNetworks = 5
)

// load is what a queue knows of its backend's overload.
type load struct {
	busyUntil time.Time // zero when that is known to be past
	shed      uint64
	reported  time.Time // when shedding was last reported
}

func (l *load) busy() bool {
	if !l.busyUntil.IsZero() && time.Until(l.busyUntil) <= 0 {
		l.busyUntil = time.Time{}
	}
	return !l.busyUntil.IsZero()
}

// An Overload describes a queue that has become busy, or that sheds requests.
type Overload struct {
	Busy              bool
	Waiting, Networks int
	Heaviest          []NetworkLoad // those with the most requests waiting
}

// A NetworkLoad is the requests that one network, or one key, has waiting.
type NetworkLoad struct {
	Network string
	Waiting int
}

// watchFirst starts to time the first waiter of a line, unless that has been done.
func (q *Queue) watchFirst(line *branch) {
	if !q.config.Challenge || line.waiting == 0 {
		return
	}
	if w := line.waiters.Front().Value.(*waiter); w.first == nil {
		w.first = time.AfterFunc(busyAfter, func() { q.becomeBusy(w) })
	}
}

func (q *Queue) becomeBusy(late *waiter) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if late.place == nil || !q.config.Challenge {
		return
	}
	wasBusy := q.load.busy()
	if q.load.busyUntil = time.Now().Add(busyFor); wasBusy {
		return // so no waiter can be challenged
	}
	q.report(true)
	for _, w := range q.tree.root.appendWaiters(nil) {
		if w.client.CanChallenge {
			q.turnAway(w, ErrBusy)
		}
	}
}

func (b *branch) appendWaiters(waiters []*waiter) []*waiter {
	for e := b.waiters.Front(); e != nil; e = e.Next() {
		waiters = append(waiters, e.Value.(*waiter))
	}
	for _, child := range b.byTurn.branches {
		waiters = child.appendWaiters(waiters)
	}
	return waiters
}

func (q *Queue) noteShedding() {
	q.load.shed++
	if now := time.Now(); now.Sub(q.load.reported) >= reportEvery {
		q.load.reported = now
		q.report(false)
	}
}

func (q *Queue) report(busy bool) {
	if q.OnOverload == nil {
		return
	}
	var networks []NetworkLoad
	for _, class := range q.tree.root.byTurn.branches {
		for _, b := range class.byTurn.branches {
			networks = append(networks, NetworkLoad{cmp.Or(b.key.name, b.key.network.String()), b.waiting})
		}
	}
	slices.SortFunc(networks, func(a, b NetworkLoad) int { return cmp.Or(b.Waiting-a.Waiting, cmp.Compare(a.Network, b.Network)) })
	go q.OnOverload(Overload{busy, q.tree.root.waiting, len(networks), networks[:min(len(networks), reportedNetworks)]})
}
