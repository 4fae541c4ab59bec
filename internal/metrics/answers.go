package metrics

import (
	"sync/atomic"
	"time"

	"sluice/proxy"
)

// backendAnswers tells whether a backend answers. The health of its URLs does not:
// a backend that takes connections and then times out has healthy ones.
type backendAnswers struct {
	unanswered atomic.Uint64
	last       atomic.Int64 // in Unix seconds
}

// count writes only what has changed, so that cores share these fields while all is well.
func (a *backendAnswers) count(e *proxy.Event) {
	if e.Outcome == proxy.OutcomeBackendError {
		a.unanswered.Add(1)
	}
	if e.Outcome != proxy.OutcomeForwarded {
		return
	}
	if a.unanswered.Load() != 0 {
		a.unanswered.Store(0)
	}
	if second := e.Request.Time.Unix(); second > a.last.Load() {
		a.last.Store(second)
	}
}

// Answers is what requests have shown of a backend.
type Answers struct {
	Unanswered uint64    `json:"unanswered"`           // requests in a row that ended in 502 or 504
	LastAnswer time.Time `json:"last_answer,omitzero"` // when the latest request that it answered arrived
}

// Answers returns what is known of the backend with that name.
func (m *Monitor) Answers(backend string) (known Answers) {
	if a := m.current().backends[backend]; a != nil {
		known.Unanswered = a.unanswered.Load()
		if last := a.last.Load(); last > 0 {
			known.LastAnswer = time.Unix(last, 0)
		}
	}
	return known
}
