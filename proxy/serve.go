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
	body    peekedBody
	meters  meters
	receipt receipt
	headers outgoingHeaders
	writer  answer.Writer
	running runningRequest
}

// A reply is an answer of Sluice's own, and the outcome that it counts as.
type reply struct {
	answer.Answer
	outcome Outcome
}

// ServeHTTP limits a request, and then forwards or answers it.
func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s := p.states.Get().(*requestState)
	p.running.add(&s.running, w, r) // first, so that no new block misses it
	config := p.config.Load()
	s.Request, s.writer.LimitHeaders = request.From(r, time.Now()), config.RateLimitHeaders
	s.Outcome, s.Status = OutcomeClientGone, backend.StatusClientLeft // until it has an answer
	s.BackendTime, s.BodySize = 0, 0
	defer p.finish(config, s) // also when a broken response panics

	r = p.match(r, config, s)
	if own, answered := p.admit(r, config, s); answered {
		s.write(w, r, own)
		return
	}
	response, failure := p.send(w, r, config, s)
	if failure != nil {
		s.settleFailure(failure)
		p.log.backendFailure(&s.Event, failure)
		s.write(w, r, replyTo(failure, config))
		return
	}
	s.Outcome, s.Status = OutcomeForwarded, response.Status
	defer s.settleEnd(response)
	// The status settles the charges now, or a client could put that off by not reading.
	s.receipt.settle(policy.Ending{Status: response.Status})
	s.meters.start(s.Match.Charges, response.Header)
	s.meters.attach(response)
	s.writer.AddLimitHeaders(response.Header, r, s.Match.Charges)
	response.Relay()
}

// settleEnd closes a response, and settles the costs that its end has shown.
func (s *requestState) settleEnd(response *backend.Response) {
	response.Close()
	usage := response.Usage()
	s.BackendTime, s.BodySize = usage.Time, usage.BodySize
	if len(s.meters) > 0 {
		s.meters.finish(usage)
		s.receipt.settle(policy.Ending{Status: s.Status})
	}
}

// settleFailure settles a request that got no response. Its time at the backend still counts.
func (s *requestState) settleFailure(f *backend.Failure) {
	if s.BackendTime = f.BackendTime; f.Delivered {
		s.meters.start(s.Match.Charges, nil)
		s.meters.finish(backend.Usage{Time: f.BackendTime})
	}
	s.receipt.settle(endingOf(f))
}

// match finds the request's client, route and charges. It returns the request to go
// on with, which is another if a limit has read from the body.
func (p *Proxy) match(r *http.Request, config *applied, s *requestState) *http.Request {
	client := config.Table.Addresses().Identify(&s.Request)
	if p.blocks.contain(client.Addr) {
		s.Match.Reset(client)
		return r
	}
	client.Pass = config.passOf(r, s.Request.Time)
	s.body.r, s.Request.Body = r, &s.body
	config.Table.MatchFrom(client, &s.Request, &s.Match)
	return s.body.r
}

func (s *requestState) write(w http.ResponseWriter, r *http.Request, own reply) {
	s.Outcome, s.Status = own.outcome, own.Status
	if own.outcome == OutcomeClientGone {
		// A client that has only closed its sending side still reads, and must not get net/http's default 200.
		w.WriteHeader(own.Status)
		return
	}
	s.BodySize = s.writer.Write(w, r, &own.Answer, &s.Match)
}

// finish frees a request's concurrency slots, reports it, and returns its state to the pool.
func (p *Proxy) finish(config *applied, s *requestState) {
	if mustClose := s.running.remove(); mustClose {
		defer panic(http.ErrAbortHandler)
	}
	s.receipt.Release()
	s.Duration = time.Since(s.Request.Time)
	p.log.request(&s.Event, config)
	if p.observer != nil {
		p.observer.Observe(&s.Event)
	}
	if len(s.Request.Target) <= maxPooledTarget {
		s.Request, s.headers, s.body = request.Request{}, outgoingHeaders{}, peekedBody{}
		p.states.Put(s)
	}
}
