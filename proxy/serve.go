package proxy

import (
	"net/http"
	"time"

	"sluice/proxy/answer"
	"sluice/proxy/backend"
	"sluice/proxy/policy"
	"sluice/proxy/request"
)

// maxPooledTarget keeps the memory that a huge request needed out of the pool.
const maxPooledTarget = 2048

// requestState holds what the stages of one request produce. It is pooled, so
// that they allocate nothing.
type requestState struct {
	Event
	receipt receipt
	headers outgoingHeaders
	writer  answer.Writer
}

// A reply is an answer of Sluice's own, and the outcome that it counts as.
type reply struct {
	answer.Answer
	outcome Outcome
}

// ServeHTTP limits a request, and then forwards or answers it.
func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	config, s := p.config.Load(), p.states.Get().(*requestState)
	s.Request, s.writer.LimitHeaders = request.From(r, time.Now()), config.RateLimitHeaders
	s.Outcome, s.Status = OutcomeClientGone, backend.StatusClientLeft // until it has an answer
	defer p.finish(config, s)                                         // also when a broken response panics

	config.Table.Match(&s.Request, &s.Match)
	if own, answered := p.admit(config, s); answered {
		s.write(w, r, own)
		return
	}
	response, failure := p.send(w, r, config, s)
	if failure != nil {
		s.receipt.settle(endingOf(failure))
		p.log.backendFailure(&s.Event, failure)
		s.write(w, r, replyTo(failure))
		return
	}
	defer response.Close()
	s.Outcome, s.Status = OutcomeForwarded, response.Status
	// The status settles the charges now, or a client could put that off by not reading.
	s.receipt.settle(policy.Ending{Status: response.Status})
	s.writer.AddLimitHeaders(response.Header, r, s.Match.Charges)
	response.Relay()
}

func (s *requestState) write(w http.ResponseWriter, r *http.Request, own reply) {
	s.Outcome, s.Status = own.outcome, own.Status
	if own.outcome == OutcomeClientGone {
		// A client that has only closed its sending side still reads, and must not get net/http's default 200.
		w.WriteHeader(own.Status)
		return
	}
	s.writer.Write(w, r, &own.Answer, s.Match.Charges)
}

// finish frees a request's concurrency slots, reports it, and returns its state to the pool.
func (p *Proxy) finish(config *applied, s *requestState) {
	s.receipt.Release()
	s.Duration = time.Since(s.Request.Time)
	p.log.request(&s.Event, config)
	if p.observer != nil {
		p.observer.Observe(&s.Event)
	}
	if len(s.Request.Target) <= maxPooledTarget {
		s.Request, s.headers = request.Request{}, outgoingHeaders{}
		p.states.Put(s)
	}
}
