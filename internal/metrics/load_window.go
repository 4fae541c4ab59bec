package metrics

import (
	"slices"
	"sync"
	"time"

	"sluice/internal/heaviest"
)

const (
	loadPartSeconds = 10
	loadEndedParts  = 5    // with the current part, the window is up to a minute long
	loadTracked     = 1024 // names of each kind in the current part
	loadKept        = 40   // names of each kind and order that an ended part keeps
)

// A loadWindow is the load of the last minute, in parts. Only the current part has
// tables. An ended one is reduced to its heaviest names.
type loadWindow struct {
	mu      sync.Mutex
	current *loadTables // nil until the part has a request
	ended   []loadPart  // oldest first
}

type loadTables struct {
	networks               *heaviest.Networks
	clients, agents, paths *heaviest.Summary
	requests               int64
	backendTime            time.Duration
}

type loadPart struct {
	networks, clients, agents, paths ranked
	requests                         int64
	backendTime                      time.Duration
}

// ranked holds the heaviest items for each heaviest.Order.
type ranked [2][]heaviest.Item

func (w *loadWindow) add(samples []loadSample) {
	if len(samples) == 0 {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.current == nil {
		w.current = &loadTables{
			networks: heaviest.NewNetworks(loadTracked),
			clients:  heaviest.New(loadTracked), agents: heaviest.New(loadTracked), paths: heaviest.New(loadTracked),
		}
	}
	t := w.current
	for i := range samples {
		s := &samples[i]
		t.networks.Add(s.addr, s.backendTime)
		t.clients.Add(s.client, s.backendTime)
		t.agents.Add(s.agent, s.backendTime)
		t.paths.Add(s.path, s.backendTime)
		t.requests++
		t.backendTime += s.backendTime
	}
}

func (t *loadTables) reduce() loadPart {
	if t == nil {
		return loadPart{}
	}
	rank := func(top func(int, heaviest.Order) []heaviest.Item) ranked {
		return ranked{heaviest.ByRequests: top(loadKept, heaviest.ByRequests), heaviest.ByTime: top(loadKept, heaviest.ByTime)}
	}
	return loadPart{rank(t.networks.Top), rank(t.clients.Top), rank(t.agents.Top), rank(t.paths.Top), t.requests, t.backendTime}
}

// advance ends the current part, and drops the oldest.
func (w *loadWindow) advance() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ended = append(w.ended[max(0, len(w.ended)+1-loadEndedParts):], w.current.reduce())
	w.current = nil
}

func (w *loadWindow) heaviest() Heaviest {
	w.mu.Lock()
	parts := append(slices.Clone(w.ended), w.current.reduce())
	w.mu.Unlock()
	return sumParts(parts)
}
