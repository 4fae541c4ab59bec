package http1

import (
	"math"
	"slices"
	"sync"
	"time"
)

// IdleTimeout is how long a connection is kept without a request.
const IdleTimeout = 30 * time.Second

// sweepInterval is how soon a connection is closed once its backend has hung up.
const sweepInterval = time.Second

// AnyAge lets Take return a connection however long it has been idle.
const AnyAge = time.Duration(math.MaxInt64)

// IdleConns is a stack of connections that wait for their next request. One is
// opened only when the stack is empty or in place of another, so there are
// never more than the most requests that were in flight at once.
type IdleConns struct {
	Limit *IdleLimit // nil unless the stack shares a bound with others
	// MaxAge, unless 0, is how long after it was opened a connection may still get a request.
	MaxAge time.Duration

	mu      sync.Mutex
	conns   []*Conn
	sweeper *time.Timer // nil when none is due
	closed  bool
}

// Take reserves the connection used last. It returns nil if there is none or
// if that one has been idle for longer than maxIdle.
func (s *IdleConns) Take(maxIdle time.Duration) *Conn {
	for {
		c := s.pop()
		if c == nil {
			return nil
		}
		if !s.Limit.remove(c) {
			continue
		}
		if maxIdle != AnyAge && c.socket.Quiet() > maxIdle {
			c.Close()
			return nil
		}
		if s.MaxAge == 0 || c.socket.Age() <= s.MaxAge {
			c.descriptor.release()
			return c
		}
		c.Close()
	}
}

func (s *IdleConns) pop() *Conn {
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

// Put keeps c if it is fit for another request, and closes it otherwise.
func (s *IdleConns) Put(c *Conn) {
	if c.endRoundTrip() {
		s.Limit.add(c)
		if s.push(c) {
			return
		}
		s.Limit.remove(c)
	}
	c.discard()
}

func (s *IdleConns) push(c *Conn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return false
	}
	s.conns = append(s.conns, c)
	if s.sweeper == nil {
		s.sweeper = time.AfterFunc(sweepInterval, s.sweep)
	}
	return true
}

// sweep closes the connections that have been idle for IdleTimeout, or are stale.
func (s *IdleConns) sweep() {
	var expired []*Conn
	s.mu.Lock()
	s.conns = slices.DeleteFunc(s.conns, func(c *Conn) bool {
		if s.closed || c.socket.Quiet() >= IdleTimeout || !c.silent() {
			expired = append(expired, c)
			return true
		}
		return false
	})
	if len(s.conns) > 0 {
		s.sweeper.Reset(sweepInterval)
	} else if s.sweeper != nil {
		s.sweeper.Stop()
		s.sweeper = nil
	}
	s.mu.Unlock()
	for _, c := range expired {
		s.Limit.remove(c)
		c.Close()
	}
}

// Close closes the idle connections, and later those now in use.
func (s *IdleConns) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.sweep()
}
