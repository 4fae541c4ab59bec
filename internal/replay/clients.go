package replay

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/axiomhq/hyperloglog"
)

// exactClients is how many clients a clientTable holds before it forgets any.
const exactClients = 100_000

// A client holds the figures of one client.
type client struct {
	name              string
	requests, refused int64
	peak              int64             // the largest burst that any of its buckets needed
	buckets           []unlimitedBucket // for token buckets: one for each scope
}

// spend charges a request to the client's bucket for a scope.
func (c *client) spend(p refillRate, scope string, now, reserved, charged int64) {
	i := slices.IndexFunc(c.buckets, func(b unlimitedBucket) bool { return b.scope == scope })
	if i < 0 {
		i = len(c.buckets)
		c.buckets = append(c.buckets, unlimitedBucket{scope: scope})
	}
	c.peak = max(c.peak, c.buckets[i].spend(p, now, reserved, charged))
}

func (c *client) idle(p refillRate, now int64) bool {
	return !slices.ContainsFunc(c.buckets, func(b unlimitedBucket) bool { return b.missing(p, now) > 0 })
}

// byImportance puts first the clients that matter most to the report.
func byImportance(a, b *client) int {
	switch {
	case a.refused != b.refused:
		return cmp.Compare(b.refused, a.refused)
	case a.peak != b.peak:
		return cmp.Compare(b.peak, a.peak)
	case a.requests != b.requests:
		return cmp.Compare(b.requests, a.requests)
	}
	return strings.Compare(a.name, b.name)
}

// A clientTable keeps figures for each client in bounded memory. They are exact
// until it fills up. From then on it keeps the clients whose buckets are not full
// and the most important of the rest, and forgets the others. The report lists
// only important clients, so the main loss is the exact number of clients.
type clientTable struct {
	rate     refillRate
	size     int // exactClients, outside tests
	forgetAt int // the number of clients at which some are next forgotten
	clients  map[string]*client
	list     []*client // the same clients, in an order close to that in memory, which makes a sweep fast
	cutoff   client    // the least important idle client kept last time; those after it need no sorting

	peaks        map[int64]int64 // how many forgotten clients had each peak
	all, refused distinctCount   // of the forgotten clients
}

func newClientTable(p refillRate, size int) clientTable {
	return clientTable{rate: p, size: size, forgetAt: size, clients: map[string]*client{}, peaks: map[int64]int64{}}
}

// client finds or adds a client. The pointer is good until the next call.
func (s *clientTable) client(name string, now int64) *client {
	c := s.clients[name]
	if c == nil {
		if len(s.clients) >= s.forgetAt {
			s.forgetIdle(now)
		}
		c = &client{name: strings.Clone(name)}
		s.keep(c)
	}
	return c
}

func (s *clientTable) keep(c *client) { s.clients[c.name], s.list = c, append(s.list, c) }

func (s *clientTable) forgetIdle(now int64) {
	var idle []*client
	all := s.list
	s.list = make([]*client, 0, len(all))
	clear(s.clients)
	for _, c := range all {
		switch {
		case !c.idle(s.rate, now):
			s.keep(c)
		case byImportance(c, &s.cutoff) > 0:
			s.forget(c)
		default:
			idle = append(idle, c)
		}
	}
	if keep := s.size / 4; len(idle) > keep {
		slices.SortFunc(idle, byImportance)
		s.cutoff = *idle[keep-1]
		for _, c := range idle[keep:] {
			s.forget(c)
		}
		idle = idle[:keep]
	}
	for _, c := range idle {
		s.keep(c)
	}
	// Growing with the active clients keeps the work for each new one constant.
	s.forgetAt = max(s.size, len(s.clients)*3/2)
}

func (s *clientTable) forget(c *client) {
	s.peaks[c.peak]++
	s.all.add(c.name)
	if c.refused > 0 {
		s.refused.add(c.name)
	}
}

// counts returns the number of clients, and of those that were refused.
func (s *clientTable) counts() Clients {
	counts := Clients{Clients: int64(len(s.clients))}
	for _, c := range s.clients {
		if s.all.sketch != nil {
			s.all.add(c.name)
		}
		if c.refused == 0 {
			continue
		}
		counts.ClientsRefused++
		if s.refused.sketch != nil {
			s.refused.add(c.name)
		}
	}
	if s.all.sketch != nil {
		counts.Clients, counts.ClientsEstimated = s.all.count(), true
	}
	if s.refused.sketch != nil {
		counts.ClientsRefused, counts.RefusedEstimated = min(s.refused.count(), counts.Clients), true
	}
	return counts
}

// hardestHit returns up to n of the clients that were refused most.
func (s *clientTable) hardestHit(n int) []Client {
	refused := slices.DeleteFunc(slices.Collect(maps.Values(s.clients)), func(c *client) bool { return c.refused == 0 })
	slices.SortFunc(refused, byImportance)
	top := []Client{}
	for _, c := range refused[:min(n, len(refused))] {
		top = append(top, Client{Client: c.name, Requests: c.requests, Refused: c.refused, Burst: c.peak})
	}
	return top
}

// bursts returns the smallest bursts that cover each share of so many clients.
// It counts from the top, where a forgotten client that came back is rare.
func (s *clientTable) bursts(clients int64) *Bursts {
	peaks := maps.Clone(s.peaks)
	for _, c := range s.clients {
		peaks[c.peak]++
	}
	ascending := slices.Sorted(maps.Keys(peaks))
	allBut := func(n int64) int64 {
		for _, peak := range slices.Backward(ascending) {
			if n -= peaks[peak]; n < 0 {
				return peak
			}
		}
		return ascending[0]
	}
	return &Bursts{P99: allBut(clients / 100), P999: allBut(clients / 1000), All: allBut(0)}
}

// A distinctCount estimates how many different names it was given, with a standard error of 0.4%.
type distinctCount struct{ sketch *hyperloglog.Sketch }

func (d *distinctCount) add(name string) {
	if d.sketch == nil {
		d.sketch = hyperloglog.New16NoSparse()
	}
	d.sketch.Insert([]byte(name))
}

func (d *distinctCount) count() int64 { return int64(d.sketch.Estimate()) }
