package http1

import (
	"context"
	"sync"

	"sluice/proxy/server/budget"
)

// idleDescriptor pays for a connection while it is idle. In use, its request has paid.
type idleDescriptor struct {
	mu    sync.Mutex // the backend may hang up at any moment
	spare budget.Spare
}

func (d *idleDescriptor) take(ctx context.Context) (ok bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.spare, ok = budget.TakeSpare(ctx)
	return ok
}

func (d *idleDescriptor) release() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.spare.Release()
}

// UseBudget names the client's request from whose budget the connection is paid for
// once the current round trip is over. Without this call, keeping it costs nothing.
func (c *Conn) UseBudget(request context.Context) { c.current.budget = request }
