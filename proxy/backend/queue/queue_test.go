package queue

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// crowd records what becomes of the requests that it sends into a queue.
type crowd struct {
	Queue
	record  sync.Mutex
	events  []string
	held    []Slot            // oldest first
	clients map[string]Client // by letter; any other is a network of its own
}

func newCrowd(slots, size int) *crowd {
	c := &crowd{}
	c.resize(slots, size)
	return c
}

func (c *crowd) resize(slots, size int) { c.Configure(Config{Slots: slots, Size: size}) }

// arrive takes names such as "a1", whose letter is the client.
func (c *crowd) arrive(ctx context.Context, names string) {
	for name := range strings.FieldsSeq(names) {
		go func() {
			client := c.clients[name[:1]]
			client.Name = name[:1]
			slot, err := c.Acquire(ctx, client, 10*time.Second)
			for cause, word := range map[error]string{ErrFull: ":shed", ErrTimeout: ":late", ErrBusy: ":challenged", context.Canceled: ":left"} {
				if errors.Is(err, cause) {
					name += word
				}
			}
			c.record.Lock()
			defer c.record.Unlock()
			c.events = append(c.events, name)
			if err == nil {
				c.held = append(c.held, slot)
			}
		}()
		synctest.Wait()
	}
}

func (c *crowd) finish(requests int) {
	for range requests {
		time.Sleep(firstGuess)
		c.release()
		synctest.Wait()
	}
}

func (c *crowd) release() {
	c.record.Lock()
	slot := c.held[0]
	c.held = c.held[1:]
	c.record.Unlock()
	slot.Release()
}

func (c *crowd) expect(t *testing.T, want string) {
	t.Helper()
	synctest.Wait()
	c.record.Lock()
	defer c.record.Unlock()
	if got := strings.Join(c.events, " "); got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
	c.events = nil
}

func (c *crowd) expectEmpty(t *testing.T) {
	t.Helper()
	if left := []int{c.inFlight, c.tree.root.waiting, c.tree.root.byTurn.Len(), c.tree.root.byLength.Len()}; slices.Max(left) != 0 {
		t.Fatalf("left in the queue: %v", left)
	}
}

func TestClientsTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(1, 100)
		c.arrive(t.Context(), "a1 a2 a3 a4 a5 b1 c1 b2")
		c.finish(8)
		c.expect(t, "a1 b1 c1 a2 b2 a3 a4 a5")
		c.expectEmpty(t)
	})
}

func TestFullQueueShedsFromTheClientWithMost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(1, 4)
		c.arrive(t.Context(), "a0 a1 a2 a3 a4 a5")
		c.expect(t, "a0 a5:shed")
		c.arrive(t.Context(), "b1 b2 b3")
		c.expect(t, "a4:shed a3:shed b3:shed")
		c.finish(5)
		c.expect(t, "b1 a1 b2 a2")
		c.expectEmpty(t)
	})
}

func TestNewcomerDoesNotPushOutItsEquals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(1, 2)
		c.arrive(t.Context(), "a1 b1 c1 d1")
		c.finish(3)
		c.expect(t, "a1 d1:shed b1 c1")
	})
}

func TestNoQueueRefusesAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(1, 0)
		c.arrive(t.Context(), "a1 b1")
		c.expect(t, "a1 b1:shed")
	})
}

func TestWaitersTimeOutOrLeave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(1, 10)
		impatient, leave := context.WithCancel(t.Context())
		c.arrive(t.Context(), "a1 a2")
		c.arrive(impatient, "b1")
		leave()
		time.Sleep(10*time.Second - time.Nanosecond)
		c.expect(t, "a1 b1:left")
		time.Sleep(time.Nanosecond)
		c.expect(t, "a2:late")
		c.finish(1)
		c.expectEmpty(t)
	})
}

func TestResizeKeepsRunningAndWaitingRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(0, 10)
		c.arrive(t.Context(), "a1 a2")
		c.resize(1, 10)
		c.arrive(t.Context(), "a3 a4 a5")
		c.resize(1, 1)
		c.finish(1)
		c.expect(t, "a1 a2")
		c.resize(2, 1)
		c.expect(t, "a3")
		c.finish(1)
		c.expect(t, "a4")
		c.resize(0, 1)
		c.expect(t, "a5")
		c.finish(3)
		c.expectEmpty(t)
	})
}
