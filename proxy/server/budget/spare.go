package budget

import "context"

// spareShare keeps spare descriptors to one part in this many of the budget,
// because no eviction frees them.
const spareShare = 4

type contextKey struct{}

// NewContext returns a context from which TakeSpare draws on b.
func NewContext(ctx context.Context, b *Budget) context.Context {
	return context.WithValue(ctx, contextKey{}, b)
}

// A Spare is a descriptor for something that Sluice can do without, such as a
// temporary file or an idle backend connection. The backend connection of a running
// request needs none: the request has been charged for it.
type Spare struct{ budget *Budget }

// TakeSpare takes a descriptor from the budget of the request that ctx belongs to.
// It never waits or closes a connection, and returns false if none can be spared.
// It always succeeds for a context without a budget.
func TakeSpare(ctx context.Context) (Spare, bool) {
	b, _ := ctx.Value(contextKey{}).(*Budget)
	if b == nil {
		return Spare{}, true
	}
	descriptors := &b.resources[Descriptors]
	if b.excess(Descriptors) >= 0 {
		return Spare{}, false
	}
	if b.spares.Add(1) > descriptors.limit.Load()/spareShare {
		b.spares.Add(-1)
		return Spare{}, false
	}
	descriptors.open.Add(1)
	return Spare{b}, true
}

// Release gives the descriptor back. It does nothing a second time, or to a zero Spare.
func (s *Spare) Release() {
	if b := s.budget; b != nil {
		s.budget = nil
		b.spares.Add(-1)
		b.resources[Descriptors].open.Add(-1)
	}
}
