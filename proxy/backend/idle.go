package backend

import (
	"math"
	"slices"
	"sync"
	"time"
)

const (
	idleTimeout = 30 * time.Second
	// freshFor is how long an idle connection is trusted with a request that
	// cannot be repeated. No backend's keep-alive timeout is this short, so the
	// request never meets a connection that is just being closed.
	freshFor = 250 * time.Millisecond
	forever  = time.Duration(math.MaxInt64)
)

// idleConns is a stack of connections that wait for their next request. One is
// opened only when the stack is empty or in place of another, so there are
// never more than the most requests that were in flight at once.
type idleConns struct {
	parking *parking // nil unless the stack shares a bound with others

	mu      sync.Mutex
	conns   []*conn
	sweeper *time.Timer // nil when none is due
	closed  bool
}

// take reserves the connection used last. It returns nil if there is none or
// if that one has been idle for longer than maxIdle.
func (s *idleConns) take(maxIdle time.Duration) *conn {
	for {
		c := s.pop()
		if c == nil {
			return nil
		}
		if !s.parking.leave(c) {
			continue
		}
		if maxIdle != forever && c.socket.Quiet() > maxIdle {
			c.discard()
			return nil
		}
		if c.reserve() {
			return c
		}
		c.discard()
	}
}

func (s *idleConns) pop() *conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := len(s.conns) - 1
	if last < 0 {
		return nil
	}
	c := s.conns[last]
	s.conns[last], s.conns = nil, s.conns[:last]
	return c
}

// put keeps c if it is fit for another request, and closes it otherwise.
func (s *idleConns) put(c *conn) {
	if c.release() {
		s.parking.enter(c)
		if s.push(c) {
			return
		}
		s.parking.leave(c)
	}
	c.discard()
}

func (s *idleConns) push(c *conn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return false
	}
	s.conns = append(s.conns, c)
	if s.sweeper == nil {
		s.sweeper = time.AfterFunc(idleTimeout, s.sweep)
	}
	return true
}

// sweep closes the connections that have been idle for idleTimeout.
func (s *idleConns) sweep() {
	var expired []*conn
	s.mu.Lock()
	s.conns = slices.DeleteFunc(s.conns, func(c *conn) bool {
		if s.closed || c.socket.Quiet() >= idleTimeout {
			expired = append(expired, c)
			return true
		}
		return false
	})
	if len(s.conns) > 0 {
		s.sweeper.Reset(idleTimeout / 6)
	} else if s.sweeper != nil {
		s.sweeper.Stop()
		s.sweeper = nil
	}
	s.mu.Unlock()
	for _, c := range expired {
		s.parking.leave(c)
		c.discard()
	}
}

// close closes the idle connections, and later those now in use.
func (s *idleConns) close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.sweep()
}
