package proxy

import (
	"net/http"
	"time"

	"sluice/proxy/answer"
	"sluice/proxy/policy"
)

var (
	badPath     = reply{answer.Problem(http.StatusBadRequest, "The request's path is not valid."), OutcomeBadRequest}
	blocked     = reply{answer.Problem(http.StatusForbidden, "Requests from this address are not accepted."), OutcomeBlocked}
	noRoute     = reply{answer.Problem(http.StatusNotFound, "No route matches this request."), OutcomeNoRoute}
	unavailable = reply{
		answer.Problem(http.StatusServiceUnavailable, "The service cannot take this request now. Try again shortly.").After(time.Second),
		OutcomeUnavailable,
	}
)

// admit charges a request. It returns Sluice's own reply unless the request goes
// on to its backend. A limit's delay paces the backend, so no such reply waits for it.
func (p *Proxy) admit(config *applied, s *requestState) (own reply, answered bool) {
	switch s.Match.Verdict {
	case policy.Blocked:
		return blocked, true
	case policy.BadPath:
		return badPath, true
	case policy.NoRoute:
		return noRoute, true
	}
	switch err := s.receipt.decide(p.limiter, s.Match.Charges); {
	case err != nil:
		return unavailable, true
	case !s.receipt.Allowed:
		return reply{answer.Refusal(s.receipt.Wait), OutcomeRefused}, true
	case s.Match.Verdict == policy.Forward:
		return reply{}, false
	}
	s.receipt.settle(policy.Ending{})
	if s.Match.Verdict == policy.NeedsKey {
		return reply{config.needsKey, OutcomeUnauthorized}, true
	}
	return p.usage(config.Table, &s.Event), true
}

// usage answers at usage_path, which no backend knows of, so its preflights are answered here too.
func (p *Proxy) usage(table *policy.Table, e *Event) reply {
	if e.Match.Routing.Preflight {
		return reply{answer.Preflight(&e.Request), OutcomeUsage}
	}
	buckets := table.KeyBuckets(&e.Request, &e.Match)
	if buckets.Read(p.limiter.Peek) != nil {
		return unavailable
	}
	return reply{answer.Usage(&e.Match, buckets), OutcomeUsage}
}
