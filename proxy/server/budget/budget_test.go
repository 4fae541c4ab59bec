package budget

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

var oneDescriptor = Amounts{Descriptors: 1}

type testConn struct {
	*Account
	quiet   time.Duration
	evicted atomic.Bool
}

func (c *testConn) Quiet() time.Duration { return c.quiet }

func (c *testConn) Evict(bool) {
	c.evicted.Store(true)
	c.Close()
}

func newBudget(descriptors int64) *Budget {
	return New(Amounts{Descriptors: descriptors, Memory: 1 << 20}, zap.NewNop())
}

func from(addr string) Client { return Client{Addr: netip.MustParseAddr(addr)} }

func connect(b *Budget, client Client, quiet time.Duration) *testConn {
	c := &testConn{quiet: quiet}
	c.Account = b.NewAccount(c, client)
	c.Open(oneDescriptor)
	return c
}

func used(b *Budget, r Resource) int64 { return b.Usage()[r].Used }

func TestNobodyIsRestrictedBelowTheLimit(t *testing.T) {
	b := newBudget(100)
	for range 100 {
		connect(b, from("192.0.2.1"), 0)
	}
	if got := b.Usage()[Descriptors]; got.Used != 100 || got.Evicted != 0 {
		t.Errorf("got %+v", got)
	}
}

func TestFloodLosesItsOwnConnections(t *testing.T) {
	for name, c := range map[string]struct {
		visitor string
		flood   func(i int) string
	}{
		"one address, next door":   {"192.0.2.2", func(int) string { return "192.0.2.1" }},
		"a thousand in a /16":      {"192.0.2.1", func(i int) string { return fmt.Sprintf("10.1.%d.%d", i%250, i/250) }},
		"a /24 in the same /16":    {"10.1.0.1", func(i int) string { return fmt.Sprintf("10.1.1.%d", i%250) }},
		"one IPv6 /64, next door":  {"2001:db8:0:1::1", func(i int) string { return fmt.Sprintf("2001:db8::%x", i) }},
		"a thousand /48s of a /32": {"2001:db9::1", func(i int) string { return fmt.Sprintf("2001:db8:%x::1", i) }},
	} {
		b := newBudget(100)
		var visitor []*testConn
		for range 6 {
			visitor = append(visitor, connect(b, from(c.visitor), time.Hour)) // idle for longest of all
		}
		for i := range 1000 {
			connect(b, from(c.flood(i)), 0)
			if got := used(b, Descriptors); got > 100 {
				t.Fatalf("%s: %d descriptors are used", name, got)
			}
		}
		for _, conn := range visitor {
			if conn.evicted.Load() {
				t.Errorf("%s: the visitor lost a connection", name)
			}
		}
	}
}

func TestIdleConnectionsGoFirstAndATrustedProxysLast(t *testing.T) {
	b := newBudget(100)
	proxy := Client{Addr: netip.MustParseAddr("192.0.2.9"), Trusted: true}
	order := []*testConn{
		connect(b, from("192.0.2.1"), time.Minute), connect(b, from("192.0.2.1"), time.Second), connect(b, from("192.0.2.1"), time.Hour),
		connect(b, proxy, 3*time.Hour), connect(b, proxy, 2*time.Hour), connect(b, proxy, time.Hour), connect(b, proxy, 0),
	}
	order[2].StartRequest(Amounts{})
	for i := range order {
		b.SetLimit(Descriptors, int64(len(order)-i-1))
		for j, c := range order {
			if c.evicted.Load() != (j <= i) {
				t.Fatalf("after %d evictions, connection %d: evicted is %v", i+1, j, c.evicted.Load())
			}
		}
	}
}

func TestShortResourceDecidesWhoIsHeaviest(t *testing.T) {
	b := newBudget(100)
	many := []*testConn{connect(b, from("10.1.0.1"), 0), connect(b, from("10.1.0.1"), 0)}
	large := connect(b, from("10.2.0.1"), 0)
	large.Add(Amounts{Memory: 1 << 20})
	many[0].Add(Amounts{Memory: 1})
	if !large.evicted.Load() || many[0].evicted.Load() || many[1].evicted.Load() || used(b, Memory) != 1 {
		t.Errorf("got %+v", b.Usage())
	}
}

func TestRequestsCountUntilTheyEndThoughTheirConnectionHasClosed(t *testing.T) {
	synctest.Test(t, testRequestsCountUntilTheyEnd)
}

func testRequestsCountUntilTheyEnd(t *testing.T) {
	b := newBudget(10)
	flood := connect(b, from("10.1.0.1"), 0)
	started := 0
	for flood.StartRequest(oneDescriptor) {
		started++
	}
	if started != 9 || used(b, Descriptors) != 9 {
		t.Fatalf("started %d requests, which hold %d", started, used(b, Descriptors))
	}
	if connect(b, from("10.1.0.1"), 0).StartRequest(oneDescriptor) {
		t.Error("the flood got more by connecting again")
	}
	const cleanup = 100 * time.Millisecond
	time.AfterFunc(cleanup-time.Millisecond, func() { flood.EndRequest(oneDescriptor) })
	start := time.Now()
	if !connect(b, from("10.2.0.1"), 0).StartRequest(oneDescriptor) || time.Since(start) != cleanup || used(b, Descriptors) != 10 {
		t.Errorf("another client waited %v, and %d descriptors are used", time.Since(start), used(b, Descriptors))
	}
	if connect(b, from("10.3.0.1"), 0); used(b, Descriptors) > 10 || time.Since(start) != cleanupTime {
		t.Errorf("with requests that never end, %d descriptors are used after %v", used(b, Descriptors), time.Since(start))
	}
}

func TestSparesAreBoundedAndCount(t *testing.T) {
	b := newBudget(8)
	ctx := NewContext(t.Context(), b)
	first, _ := TakeSpare(ctx)
	_, second := TakeSpare(ctx)
	if _, third := TakeSpare(ctx); !second || third || used(b, Descriptors) != 2 {
		t.Fatalf("got %v, %v and %+v", second, third, b.Usage())
	}
	first.Release()
	first.Release()
	for range 7 {
		connect(b, from("192.0.2.1"), 0)
	}
	if _, ok := TakeSpare(ctx); ok || b.Usage()[Descriptors] != (Usage{Descriptors, 8, 8, 0}) {
		t.Errorf("a full budget gave %v and has %+v", ok, b.Usage())
	}
	if _, ok := TakeSpare(context.Background()); !ok {
		t.Error("refused without a budget")
	}
}

func TestEverythingIsGivenBackWhateverTheInterleaving(t *testing.T) {
	b := newBudget(20)
	var clients sync.WaitGroup
	for seed := range uint64(40) {
		clients.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for range 50 {
				c := connect(b, from(fmt.Sprintf("10.%d.0.1", random.IntN(4))), 0)
				cost := Amounts{Descriptors: 1, Memory: random.Int64N(1 << 19)}
				if c.StartRequest(cost) {
					clients.Go(func() { c.EndRequest(cost) })
				}
				c.Add(Amounts{Memory: 1000})
				clients.Go(c.Close)
			}
		})
	}
	clients.Wait()
	if used(b, Descriptors) != 0 || used(b, Memory) != 0 || len(b.accounts) != 0 {
		t.Errorf("left %+v and %d accounts", b.Usage(), len(b.accounts))
	}
}

func TestEvictionsAreLoggedAtOnceAndThenSummed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		core, logs := observer.New(zap.WarnLevel)
		b := New(Amounts{Descriptors: 1}, zap.New(core))
		for range 101 {
			connect(b, from("192.0.2.1"), 0)
			synctest.Wait()
		}
		time.Sleep(time.Hour)
		var got []string
		for _, line := range logs.All() {
			got = append(got, fmt.Sprint(line.ContextMap()))
		}
		const want = "[map[closed:1 heaviest:192.0.0.0/16 resource:descriptors] map[closed:99 heaviest:192.0.0.0/16 resource:descriptors]]"
		if fmt.Sprint(got) != want {
			t.Errorf("logged %v", got)
		}
	})
}
