// Package bounded has a map of limited size, for results that can be worked out again.
package bounded

import "sync"

// A Map drops any one entry to make room when it is full. It is safe for concurrent use.
type Map[K comparable, V any] struct {
	size int

	mu      sync.RWMutex
	entries map[K]V
}

// NewMap returns a Map for up to size entries, which must be at least 1.
func NewMap[K comparable, V any](size int) *Map[K, V] {
	return &Map[K, V]{size: size, entries: map[K]V{}}
}

// Get returns the zero value for a key that the Map lacks.
func (m *Map[K, V]) Get(key K) V {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.entries[key]
}

// Put adds or replaces an entry.
func (m *Map[K, V]) Put(key K, value V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for other := range m.entries {
		if len(m.entries) < m.size {
			break
		}
		delete(m.entries, other)
	}
	m.entries[key] = value
}

// Values yields each value. Put waits until it has ended.
func (m *Map[K, V]) Values(yield func(V) bool) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for _, value := range m.entries {
		if !yield(value) {
			return
		}
	}
}
