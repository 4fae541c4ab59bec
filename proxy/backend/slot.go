package backend

import (
	"sync"

	"sluice/proxy/backend/queue"
	"sluice/proxy/backend/slow"
)

// slot is a request's place among those in flight, in its pool and at one URL.
// Any goroutine may release it.
type slot struct {
	mu        sync.Mutex
	inQueue   queue.Slot
	inGate    queue.Slot // held only by a request that had to pass a gate
	endpoint  *endpoint
	transfers []*slow.Transfer
}

func (s *slot) hold(inQueue, inGate queue.Slot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inQueue, s.inGate = inQueue, inGate
}

// countAt counts the request as in flight at e, or at no URL if e is nil.
func (s *slot) countAt(e *endpoint) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.moveTo(e)
}

func (s *slot) moveTo(e *endpoint) {
	if s.endpoint != nil {
		s.endpoint.inFlight.Add(-1)
	}
	if s.endpoint = e; e != nil {
		e.inFlight.Add(1)
	}
}

// watch has m watch a transfer for as long as the slot is held. It returns nil if it is not.
func (s *slot) watch(m *slow.Monitor, cutOff func()) *slow.Transfer {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.inQueue.Held() {
		return nil
	}
	t := m.Watch(cutOff)
	s.transfers = append(s.transfers, t)
	return t
}

// excuseUpload stops treating the request as an upload that did not fit in a buffer.
func (s *slot) excuseUpload() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endWatches()
}

func (s *slot) endWatches() {
	for _, t := range s.transfers {
		t.Done()
	}
	s.inGate.Release()
}

// release may be called more than once.
func (s *slot) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.moveTo(nil)
	s.inQueue.Release()
	s.endWatches()
}
