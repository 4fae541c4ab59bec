package wire

import (
	"context"
	"net/http"
	"slices"
	"sync"
)

// A Client is the connection that requests come on.
type Client struct {
	Joiner   *Joiner
	Lifetime context.Context // done when the connection closes

	mu      sync.Mutex
	waits   []*Watchdog
	evicted bool
}

type clientKey struct{}

// WithClient marks the requests under ctx as those of one connection.
func WithClient(ctx context.Context, c *Client) context.Context {
	return context.WithValue(ctx, clientKey{}, c)
}

// ClientOf returns nil for a request that is not marked.
func ClientOf(r *http.Request) *Client {
	c, _ := r.Context().Value(clientKey{}).(*Client)
	return c
}

// Lifetime identifies the connection that r came on, and is done when that
// closes. An unmarked request counts as a connection of its own.
func Lifetime(r *http.Request) context.Context {
	if c := ClientOf(r); c != nil {
		return c.Lifetime
	}
	return r.Context()
}

// AddWait has Evict end the waits that w watches, until RemoveWait.
func (c *Client) AddWait(w *Watchdog) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.waits = append(c.waits, w); c.evicted {
		w.Expire()
	}
}

// RemoveWait undoes AddWait.
func (c *Client) RemoveWait(w *Watchdog) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waits = slices.DeleteFunc(c.waits, func(other *Watchdog) bool { return other == w })
}

// Evicted reports whether Evict has been called.
func (c *Client) Evicted() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.evicted
}

// Evict ends the waits of the client's requests, which would otherwise keep
// their memory and descriptors although the connection is closed. It does not block.
func (c *Client) Evict() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.evicted = true
	for _, w := range c.waits {
		go w.Expire()
	}
}
