package metrics

import (
	"math/rand/v2"
	"net/netip"
	"strings"
	"sync"
	"time"

	"sluice/internal/heaviest"
	"sluice/proxy"
)

const (
	loadBatches   = 16
	loadBatchSize = 32
)

// A loadTracker finds who sends the most requests and takes the most backend time.
//
// A request only joins a batch, which is picked at random so that cores seldom want
// the same lock. The window's lock is taken once for each full batch.
type loadTracker struct {
	batches [loadBatches]loadBatch
	window  loadWindow
}

type loadBatch struct {
	mu      sync.Mutex
	length  int
	samples [loadBatchSize]loadSample
}

// A loadSample is what is tracked of one request.
type loadSample struct {
	addr                netip.Addr
	client, agent, path string
	backendTime         time.Duration
}

func sampleOf(e *proxy.Event) loadSample {
	s := loadSample{addr: e.Match.Client.Addr, client: e.Match.Client.Name(), backendTime: e.BackendTime}
	if agents := e.Request.Header["User-Agent"]; len(agents) > 0 {
		s.agent = prefixOf(agents[0], len(agents[0]))
	}
	if target, ok := e.Request.OriginForm(); ok {
		path, _, _ := strings.Cut(target, "?") // a query may hold a key,
		path, _, _ = strings.Cut(path, ";")    // and a path parameter a session's id
		s.path = prefixOf(target, len(path))
	}
	return s
}

// prefixOf returns the start of a text. It is a copy if the text is long, so that
// the batches cannot keep much memory in use.
func prefixOf(text string, length int) string {
	const longText = 2048
	start := text[:min(length, heaviest.MaxName)]
	if len(text) > longText {
		return strings.Clone(start)
	}
	return start
}

func (t *loadTracker) count(e *proxy.Event) {
	sample := sampleOf(e)
	b := &t.batches[rand.N(loadBatches)] //nolint:gosec // this only spreads the load
	b.mu.Lock()
	b.samples[b.length] = sample
	if b.length++; b.length == loadBatchSize {
		t.window.add(b.samples[:])
		b.length = 0
	}
	b.mu.Unlock()
}

// flush moves every waiting sample into the window.
func (t *loadTracker) flush() {
	for i := range t.batches {
		b := &t.batches[i]
		b.mu.Lock()
		t.window.add(b.samples[:b.length])
		b.length = 0
		b.mu.Unlock()
	}
}

func (t *loadTracker) advance() {
	t.flush()
	t.window.advance()
}

func (t *loadTracker) heaviest() Heaviest {
	t.flush()
	return t.window.heaviest()
}
