package server

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// connSet is the open connections of all listeners. net/http's own list lacks
// those that have become tunnels.
type connSet struct {
	mu    sync.Mutex
	conns map[*conn]struct{}
}

func (s *connSet) add(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.conns[c] = struct{}{}
}

func (s *connSet) remove(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, c)
}

// drain waits until every connection is closed, and closes those that outlast ctx.
func (s *connSet) drain(ctx context.Context) (err error) {
	s.mu.Lock()
	open := slices.Collect(maps.Keys(s.conns))
	s.mu.Unlock()
	for _, c := range open {
		select {
		case <-c.client.Lifetime.Done():
		case <-ctx.Done():
			err = ctx.Err()
			_ = c.Close()
		}
	}
	return err
}
