package metrics

import (
	"sync"
	"sync/atomic"

	"sluice/proxy"
)

// windowSeconds is how far the dashboard looks back.
const windowSeconds = 300

// Traffic counts requests by what became of them. Each request is in one field.
type Traffic struct {
	Admitted   uint64 `json:"admitted"`   // passed every limit and got a backend's answer
	Shadowed   uint64 `json:"shadowed"`   // as Admitted, but a shadow limit would have refused it
	Refused    uint64 `json:"refused"`    // by a limit
	Challenged uint64 `json:"challenged"` // sent the challenge
	Blocked    uint64 `json:"blocked"`    // 403 for a blocked client or a suspended customer
	Failed     uint64 `json:"failed"`     // Sluice's own 502, 503 and 504
	Other      uint64 `json:"other"`      // no route, no key, malformed, abandoned, usage_path
}

// A history is the traffic since the start, and in each second of the window.
type history struct {
	admitted, shadowed, refused, challenged, blocked, failed, other atomic.Uint64

	mu        sync.Mutex
	lastTotal Traffic   // the total at the end of the latest second
	seconds   []Traffic // oldest first
}

func (h *history) count(outcome proxy.Outcome, shadowed bool) {
	counter := &h.other
	switch {
	case outcome == proxy.OutcomeForwarded && shadowed:
		counter = &h.shadowed
	case outcome == proxy.OutcomeForwarded:
		counter = &h.admitted
	case outcome == proxy.OutcomeRefused:
		counter = &h.refused
	case outcome == proxy.OutcomeChallenged:
		counter = &h.challenged
	case outcome == proxy.OutcomeBlocked, outcome == proxy.OutcomeSuspended:
		counter = &h.blocked
	case outcome == proxy.OutcomeUnavailable, outcome == proxy.OutcomeBackendError:
		counter = &h.failed
	}
	counter.Add(1)
}

func (h *history) total() Traffic {
	return Traffic{h.admitted.Load(), h.shadowed.Load(), h.refused.Load(), h.challenged.Load(), h.blocked.Load(), h.failed.Load(), h.other.Load()}
}

// advance ends the current second.
func (h *history) advance() {
	h.mu.Lock()
	defer h.mu.Unlock()
	now, then := h.total(), h.lastTotal
	h.lastTotal = now
	h.seconds = append(h.seconds[max(0, len(h.seconds)+1-windowSeconds):], Traffic{
		now.Admitted - then.Admitted, now.Shadowed - then.Shadowed, now.Refused - then.Refused,
		now.Challenged - then.Challenged, now.Blocked - then.Blocked, now.Failed - then.Failed, now.Other - then.Other,
	})
}

func (h *history) window() []Traffic {
	h.mu.Lock()
	defer h.mu.Unlock()
	return append([]Traffic{}, h.seconds...)
}
