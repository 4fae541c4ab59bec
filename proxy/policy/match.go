package policy

import (
	"sluice/proxy/identity"
	"sluice/proxy/identity/token"
	"sluice/proxy/policy/condition"
	"sluice/proxy/request"
	"sluice/proxy/route"
)

// Verdict is what is to be done with a request, if its limits admit it.
type Verdict uint8

// The verdicts.
const (
	Forward     Verdict = iota
	NoRoute             // 404
	BadPath             // 400
	Blocked             // 403
	NeedsKey            // charge, then 401
	Usage               // charge, then show the key's limits
	Suspended           // charge, then 403
	Unavailable         // 503: the customers or a token cannot be checked now, or the config lacks this one's plan
)

// Match is a request's route, client and charges.
type Match struct {
	Verdict  Verdict
	Route    *Route // nil when no route matches
	Routing  route.Match
	Client   identity.Client
	Customer identity.Customer // zero without a valid key
	Token    token.Result      // what became of a JWT that the request carries
	Plan     string
	Exempt   bool
	Charges  Charges

	search  route.Search
	subject condition.Subject
}

// Match routes a request, identifies its client and works out its charges. It
// depends on nothing but the table and r, and reuses m's memory.
func (t *Table) Match(r *request.Request, m *Match) { t.MatchFrom(t.addresses.Identify(r), r, m) }

// MatchFrom is Match for a caller that has found the client's address, and perhaps its pass.
func (t *Table) MatchFrom(client identity.Client, r *request.Request, m *Match) {
	m.Reset(client)
	m.subject.Reset(r, &m.Client)
	if m.Verdict = t.route(r, m); m.Verdict != Forward && m.Verdict != Usage {
		return
	}
	plan := t.authorize(r, m)
	if m.Verdict == Unavailable {
		return
	}
	if m.Exempt = t.config.Clients.Exempt.Test(&m.subject) == condition.Always; !m.Exempt && !t.chargeAll(r, m, plan) {
		m.Verdict, m.Route, m.Plan, m.Client.KeyID, m.Charges = BadPath, nil, "", "", m.Charges[:0]
	}
}

// Reset makes m the match of a client that is blocked before anything else is looked at.
func (m *Match) Reset(client identity.Client) {
	m.Verdict, m.Client, m.Route, m.Plan, m.Exempt, m.Charges = Blocked, client, nil, "", false, m.Charges[:0]
	m.Routing, m.Customer, m.Token = route.Match{}, identity.Customer{}, token.None
}

// TakesKeys reports whether the request is on a route that reads API keys.
func (m *Match) TakesKeys() bool { return m.Routing.KeyMode >= route.KeyOptional }

// HasPriority reports whether a matched request goes first in a backend's queue.
func (t *Table) HasPriority(m *Match) bool {
	return m.Exempt || m.Client.KeyID != "" || m.Client.Pass.Name != "" || t.config.Clients.Priority.Test(&m.subject) == condition.Always
}

// Blocks reports whether the table blocks a request. It may be called on any goroutine.
func (t *Table) Blocks(r *request.Request) bool {
	var subject condition.Subject
	subject.Reset(r, new(t.addresses.Identify(r)))
	return t.config.Clients.Block.Test(&subject) != condition.Never
}

// route finds the request's route, and returns the verdict as far as keys play no part in it.
func (t *Table) route(r *request.Request, m *Match) Verdict {
	var readable bool
	m.Routing, readable = t.index.Find(r, &m.search)
	switch {
	case t.config.Clients.Block.Test(&m.subject) != condition.Never:
		return Blocked
	case !readable:
		return BadPath
	}
	if i, ok := m.Routing.Chosen(); ok {
		m.Route = &t.config.Routes[i]
	}
	switch {
	case m.Routing.Gets(t.usagePath):
		m.Routing.KeyMode = route.KeyRequired
		return Usage
	case m.Route == nil:
		return NoRoute
	}
	return Forward
}

// authorize looks for a key where the routes ask for one, and returns the request's plan.
func (t *Table) authorize(r *request.Request, m *Match) *Plan {
	if !m.TakesKeys() || m.Routing.Preflight {
		return noPlan
	}
	if !t.keys.Ready() && (m.Routing.KeyMode == route.KeyRequired || t.config.APIKeys.From.Carried(r)) {
		m.Verdict = Unavailable
		return noPlan
	}
	plan := t.anonymous
	if customer, ok := t.findCustomer(r, m); ok {
		m.Client.KeyID, m.Customer, plan = customer.ID, customer, t.planOf(customer)
		if customer.Suspended != "" {
			m.Verdict = Suspended
		} else if plan == missingPlan {
			m.Verdict = Unavailable
		}
	} else if m.Token.Undecided() {
		m.Verdict = Unavailable
	} else if m.Routing.KeyMode == route.KeyRequired {
		m.Verdict = NeedsKey
	}
	m.Plan = plan.Name
	return plan
}
