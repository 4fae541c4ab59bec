package proxy

import (
	"net/http"
	"slices"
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
func (p *Proxy) admit(r *http.Request, config *applied, s *requestState) (own reply, answered bool) {
	switch s.Match.Verdict {
	case policy.Blocked:
		return blocked, true
	case policy.BadPath:
		return badPath, true
	case policy.NoRoute:
		return noRoute, true
	case policy.Unavailable:
		return unavailable, true
	}
	if ban := p.banBehindPass(s.Match.Charges); ban != nil {
		s.Match.Charges = append(s.Match.Charges[:0], *ban)
		return reply{answer.Refusal(ban.State.Reset, ban.Rule), OutcomeRefused}, true
	}
	switch err := s.receipt.decide(p.limiter, s.Match.Charges); {
	case err != nil:
		return unavailable, true
	case !s.receipt.Allowed:
		return refusal(r, config, &s.Match, s.receipt.Wait), true
	case s.Match.Verdict == policy.Forward:
		return reply{}, false
	}
	s.receipt.settle(policy.Ending{})
	switch s.Match.Verdict {
	case policy.NeedsKey:
		return reply{config.needsKey, OutcomeUnauthorized}, true
	case policy.Suspended:
		return reply{answer.Suspended(s.Match.Customer.Suspended), OutcomeSuspended}, true
	}
	return p.usage(config.Table, &s.Event), true
}

// banBehindPass returns the ban that a client would meet without its pass, or nil.
// Only a limit that has both a challenge and a ban makes it ask the store.
func (p *Proxy) banBehindPass(charges policy.Charges) *policy.Charge {
	buckets := charges.BansBehindPass()
	if len(buckets) == 0 || buckets.Read(p.limiter.Peek) != nil { // the decision deals with a store that is down
		return nil
	}
	return slices.DeleteFunc(buckets, func(c policy.Charge) bool { return !c.State.Banned }).LongestRefusal()
}

// refusal gives a browser the challenge if a pass would get it in.
func refusal(r *http.Request, config *applied, m *policy.Match, wait time.Duration) reply {
	own := reply{answer.Refusal(wait, m.Charges.LongestRefusal().Rule), OutcomeRefused}
	if m.Client.Pass.Name == "" && m.Charges.PassWouldHelp() && answer.AsksForPage(r) {
		own.Challenge, own.outcome = config.issuer, OutcomeChallenged
	}
	return own
}

// usage answers at usage_path, which no backend knows of, so its preflights are answered here too.
func (p *Proxy) usage(table *policy.Table, e *Event) reply {
	if e.Match.Routing.Preflight {
		return reply{answer.Preflight(&e.Request), OutcomeUsage}
	}
	buckets := table.KeyBuckets(&e.Request, &e.Match)
	// This instance's own counts would tell the customer that more is left than is.
	if buckets.Read(p.limiter.Peek) != nil || !p.limiter.Stats().Up {
		return unavailable
	}
	return reply{answer.Usage(&e.Match, buckets), OutcomeUsage}
}
