// Package budget shares the process's descriptors and memory among its clients'
// connections. Below the limits it only counts. At a limit it closes connections
// of the network that holds most.
package budget

import (
	"sync"
	"sync/atomic"

	"go.uber.org/zap"
)

// A Resource is something of which connections can hold too much.
type Resource int

// The resources. Memory is in bytes.
const (
	Descriptors Resource = iota
	Memory
	resourceCount
)

func (r Resource) String() string { return [...]string{"descriptors", "memory"}[r] }

// Amounts has a quantity of each resource.
type Amounts [resourceCount]int64

// A Budget is safe for concurrent use.
type Budget struct {
	resources [resourceCount]counters
	spares    atomic.Int64 // descriptors taken with TakeSpare
	report    report
	garbage   garbage

	mu       sync.Mutex
	accounts map[*Account]struct{}
	evicting chan struct{} // nil unless connections are being closed
}

// counters are the totals of one resource.
type counters struct {
	limit   atomic.Int64
	open    atomic.Int64 // held by open connections
	closing atomic.Int64 // held by requests that still run after their connection has closed
	evicted atomic.Int64 // connections closed for lack of this resource
}

// New returns a budget with the given limits.
func New(limits Amounts, log *zap.Logger) *Budget {
	b := &Budget{accounts: map[*Account]struct{}{}, report: report{log: log}}
	for r, limit := range limits {
		b.resources[r].limit.Store(limit)
	}
	return b
}

// SetLimit changes a limit, and closes connections if they now hold too much.
func (b *Budget) SetLimit(r Resource, limit int64) {
	b.resources[r].limit.Store(limit)
	b.enforce()
}

// excess is how far the resource is over its limit, and negative when it is under.
//
// What closed connections hold is about to be freed. Some of it is overlooked, or
// one connection after another would be closed while the first is being cleaned up.
// For descriptors that must stay well within the reserve.
func (b *Budget) excess(r Resource) int64 {
	c := &b.resources[r]
	limit := c.limit.Load()
	overlooked := limit / 8
	if r == Descriptors {
		overlooked = limit / 64
	}
	return c.open.Load() + max(0, c.closing.Load()-overlooked) - limit
}

// Usage describes one resource.
type Usage struct {
	Resource    Resource
	Used, Limit int64
	Evicted     int64 // connections closed for lack of it, since the start
}

// Usage returns the present state of each resource.
func (b *Budget) Usage() []Usage {
	usage := make([]Usage, resourceCount)
	for r := range resourceCount {
		c := &b.resources[r]
		usage[r] = Usage{r, c.open.Load() + c.closing.Load(), c.limit.Load(), c.evicted.Load()}
	}
	return usage
}
