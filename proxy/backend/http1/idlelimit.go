package http1

import (
	"container/list"
	"sync"
)

// IdleLimit bounds the connections of several IdleConns together. Past the bound,
// the one that has been idle longest is closed. A nil IdleLimit has no bound.
type IdleLimit struct {
	// Max returns the bound, which may change.
	Max func() int

	mu     sync.Mutex
	conns  list.List // of *Conn, oldest first
	places map[*Conn]*list.Element
}

func (l *IdleLimit) add(c *Conn) {
	if l == nil {
		return
	}
	var evicted []*Conn
	l.mu.Lock()
	if l.places == nil {
		l.places = map[*Conn]*list.Element{}
	}
	l.places[c] = l.conns.PushBack(c)
	for most := l.Max(); l.conns.Len() > most; {
		oldest := l.conns.Remove(l.conns.Front()).(*Conn)
		delete(l.places, oldest)
		evicted = append(evicted, oldest)
	}
	l.mu.Unlock()
	for _, c := range evicted {
		c.Close()
	}
}

// remove reports false if c has been evicted.
func (l *IdleLimit) remove(c *Conn) bool {
	if l == nil {
		return true
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	place, present := l.places[c]
	if present {
		l.conns.Remove(place)
		delete(l.places, c)
	}
	return present
}
