package queue

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func network(n int) netip.Prefix {
	return netip.PrefixFrom(netip.AddrFrom4([4]byte{byte(n >> 8), byte(n)}), 16)
}

// A sender keeps so many requests of one cost going, and records their waits.
type sender struct {
	client   func(request int) Client
	parallel int
	cost     time.Duration

	mu       sync.Mutex
	requests int
	waits    []time.Duration
}

func as(c Client) func(int) Client { return func(int) Client { return c } }

func (s *sender) used() time.Duration { return time.Duration(len(s.waits)) * s.cost }

func (s *sender) send(ctx context.Context, q *Queue) {
	for ctx.Err() == nil {
		s.mu.Lock()
		s.requests++
		client, asked := s.client(s.requests), time.Now()
		s.mu.Unlock()
		if slot, err := q.Acquire(ctx, client, time.Hour); err == nil {
			s.mu.Lock()
			s.waits = append(s.waits, time.Since(asked))
			s.mu.Unlock()
			time.Sleep(s.cost)
			slot.Release()
		}
	}
}

// compete runs the senders against four slots for a minute.
func compete(t *testing.T, senders ...*sender) *Queue {
	q := new(Queue)
	synctest.Test(t, func(t *testing.T) {
		q.Configure(Config{Slots: 4, Size: 1000})
		ctx, stop := context.WithTimeout(t.Context(), time.Minute)
		defer stop()
		var all sync.WaitGroup
		for _, s := range senders {
			for range s.parallel {
				all.Go(func() { s.send(ctx, q) })
			}
		}
		all.Wait()
	})
	return q
}

func expectShare(t *testing.T, s, other *sender, want float64) {
	t.Helper()
	if got := s.used().Seconds() / (s.used() + other.used()).Seconds(); got < want-0.03 || got > want+0.03 {
		t.Errorf("got %.2f of the backend's time, want %.2f", got, want)
	}
}

func TestManyAddressesInOneNetworkCountAsOne(t *testing.T) {
	swarm := &sender{client: func(n int) Client { return Client{Name: fmt.Sprint(n), Network: network(1)} }, parallel: 200, cost: 50 * time.Millisecond}
	other := &sender{client: as(Client{Name: "other", Network: network(2)}), parallel: 10, cost: 50 * time.Millisecond}
	compete(t, swarm, other)
	expectShare(t, other, swarm, 0.5)
}

func TestTurnsAreMeasuredInBackendTime(t *testing.T) {
	for _, cheapNetwork := range []int{1, 2} {
		costly := &sender{client: as(Client{Name: "costly", Network: network(1)}), parallel: 20, cost: 500 * time.Millisecond}
		cheap := &sender{client: as(Client{Name: "cheap", Network: network(cheapNetwork)}), parallel: 20, cost: 20 * time.Millisecond}
		compete(t, costly, cheap)
		expectShare(t, cheap, costly, 0.5)
	}
}

func TestOthersKeepATenthOfTheTurns(t *testing.T) {
	priority := &sender{client: as(Client{Name: "key", Priority: true}), parallel: 50, cost: 50 * time.Millisecond}
	other := &sender{client: as(Client{Name: "other", Network: network(1)}), parallel: 50, cost: 50 * time.Millisecond}
	compete(t, priority, other)
	expectShare(t, other, priority, 0.1)
}

func TestSwarmOfNewNetworksStarvesNobodyInBoundedMemory(t *testing.T) {
	swarm := &sender{client: func(n int) Client { return Client{Name: fmt.Sprint(n), Network: network(n)} }, parallel: 100, cost: 25 * time.Millisecond}
	regular := &sender{client: as(Client{Name: "regular"}), parallel: 1, cost: 25 * time.Millisecond}
	priority := &sender{client: as(Client{Name: "editor", Priority: true}), parallel: 1, cost: 25 * time.Millisecond}
	q := compete(t, swarm, regular, priority)
	if longest := slices.Max(regular.waits); longest > 2*time.Second {
		t.Errorf("a regular client waited %s, where a round takes under a second", longest)
	}
	if longest := slices.Max(priority.waits); longest > 50*time.Millisecond {
		t.Errorf("a priority client waited %s", longest)
	}
	if kept := len(q.tree.root.children[classOf(false)].children); swarm.requests < maxIdleLines || kept > maxIdleLines {
		t.Errorf("%d of %d networks are kept", kept, swarm.requests)
	}
}

func TestOthersAreShedFirstDownToATenth(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(1, 10)
		c.clients = map[string]Client{"p": {Priority: true}}
		c.arrive(t.Context(), "a0 a1 a2 a3 p1 p2 p3 p4 p5 p6 p7 p8 p9 p10")
		c.expect(t, "a0 a3:shed a2:shed p10:shed")
		c.finish(11)
		c.expectEmpty(t)
	})
}

func TestLongestNetworkIsShedThoughItsLinesAreShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(1, 4)
		c.clients = map[string]Client{"a": {Network: network(1)}, "b": {Network: network(1)}, "c": {Network: network(1)}, "d": {Network: network(1)}}
		c.arrive(t.Context(), "x0 x1 a1 b1 b2 x2 d1")
		c.expect(t, "x0 b2:shed d1:shed")
		c.finish(5)
	})
}

func TestBusyBackendChallengesPagesForHalfAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, reports := &crowd{clients: map[string]Client{"p": {CanChallenge: true}, "q": {CanChallenge: true}}}, make(chan Overload, 1)
		c.OnOverload = func(o Overload) { reports <- o }
		c.Configure(Config{Slots: 2, Size: 10, Challenge: true})
		c.arrive(t.Context(), "a1 a2 a3 p1")
		time.Sleep(busyAfter - time.Nanosecond)
		c.expect(t, "a1 a2")
		time.Sleep(time.Nanosecond)
		c.expect(t, "p1:challenged")
		if o := <-reports; !o.Busy || o.Waiting != 2 || len(o.Heaviest) != 2 {
			t.Errorf("got %+v", o)
		}
		c.arrive(t.Context(), "q1")
		c.finish(2)
		c.arrive(t.Context(), "q2 q3") // half the slots are free for the first
		c.expect(t, "q1:challenged a3 q2 q3:challenged")

		time.Sleep(busyFor)
		c.arrive(t.Context(), "q4")
		c.finish(3)
		c.expect(t, "q4")
	})
}

func TestWaitingBehindOwnRequestsMakesNoBackendBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &crowd{}
		c.Configure(Config{Slots: 1, Size: 10, Challenge: true})
		c.arrive(t.Context(), "a1 a2 a3 a4 a5")
		for range 5 {
			time.Sleep(busyAfter / 2)
			c.finish(1)
		}
		if c.Stats().Busy {
			t.Error("the backend is busy")
		}
	})
}
