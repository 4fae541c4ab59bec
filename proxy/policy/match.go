package policy

import (
	"sluice/limit"
	"sluice/proxy/identity"
	"sluice/proxy/request"
	"sluice/proxy/route"
)

// Verdict is what is to be done with a request, if its limits admit it.
type Verdict uint8

// The verdicts.
const (
	Forward  Verdict = iota
	NoRoute          // 404
	BadPath          // 400
	Blocked          // 403
	NeedsKey         // charge, then 401
	Usage            // charge, then show the key's limits
)

// Match is a request's route, client and charges.
type Match struct {
	Verdict Verdict
	Route   *Route // nil when no route matches
	Routing route.Match
	Client  identity.Client
	Plan    string
	Exempt  bool
	Charges Charges

	search route.Search
}

// Match routes a request, identifies its client and works out its charges. It
// depends on nothing but the table and r, and reuses m's memory.
func (t *Table) Match(r *request.Request, m *Match) {
	m.Route, m.Plan, m.Exempt, m.Charges = nil, "", false, m.Charges[:0]
	m.Client = t.addresses.Identify(r)
	if m.Verdict = t.route(r, m); m.Verdict != Forward && m.Verdict != Usage {
		return
	}
	plan := t.authorize(r, m)
	if m.Exempt = t.exempt.Contains(m.Client.Addr); !m.Exempt && !t.chargeAll(r, m, plan) {
		m.Verdict, m.Route, m.Plan, m.Client.KeyID, m.Charges = BadPath, nil, "", "", m.Charges[:0]
	}
}

// route finds the request's route, and returns the verdict as far as keys play no part in it.
func (t *Table) route(r *request.Request, m *Match) Verdict {
	var readable bool
	m.Routing, readable = t.index.Find(r, &m.search)
	switch {
	case t.block.Contains(m.Client.Addr):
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
	if m.Routing.KeyMode < route.KeyOptional || m.Routing.Preflight {
		return noPlan
	}
	plan := t.anonymous
	if customer, ok := t.config.APIKeys.From.Find(r, t.keys); ok {
		m.Client.KeyID, plan = customer.ID, t.plan(customer.Plan)
	} else if m.Routing.KeyMode == route.KeyRequired {
		m.Verdict = NeedsKey
	}
	m.Plan = plan.Name
	return plan
}

// noRoute stands in for a route when none covers usage_path.
var noRoute = &Route{}

// chargeAll reports false for a path that was built to meet very many limits.
func (t *Table) chargeAll(r *request.Request, m *Match, plan *Plan) bool {
	if m.Route == nil {
		m.chargeRoute(r, noRoute, plan)
	}
	for _, i := range m.Routing.Binding {
		if m.chargeRoute(r, &t.config.Routes[i], plan); len(m.Charges) > limit.MaxCharges {
			return false
		}
	}
	return true
}

func (m *Match) chargeRoute(r *request.Request, route *Route, plan *Plan) {
	for _, rule := range route.Rules {
		m.charge(r, plan.resize(rule), route)
	}
	for _, rule := range plan.Rules {
		m.charge(r, rule, route)
	}
}

// charge adds a rule's bucket, or raises the cost of one that is there.
func (m *Match) charge(r *request.Request, rule *Rule, route *Route) {
	if rule.quota && (m.Routing.Preflight || m.Verdict != Forward) {
		return
	}
	c := rule.chargeOn(route)
	// With a second source, a key's holder could make any number of metered buckets.
	c.Metered = rule.perKey && len(rule.naming) == 1 && m.Client.KeyID != ""
	if !rule.flat {
		// An odd spelling can pair a plan with a costly route that it was never sized for.
		c.Cost = min(max(route.Cost, 1), rule.Limit.Capacity())
	}
	for i := range m.Charges {
		earlier := &m.Charges[i]
		if earlier.Rule.Name == rule.Name && earlier.Scope == c.Scope {
			earlier.Cost = max(earlier.Cost, c.Cost)
			return
		}
		if earlier.Rule.namingID == rule.namingID {
			c.Client = earlier.Client
		}
	}
	if c.Client == "" {
		c.Client = rule.naming.payer(r, &m.Client)
	}
	m.Charges = append(m.Charges, c)
}
