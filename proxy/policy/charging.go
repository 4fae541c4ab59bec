package policy

import (
	"cmp"
	"strings"

	"sluice/limit"
	"sluice/proxy/request"
)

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
	if rule.quota && m.Verdict != Forward || !rule.appliesTo(&m.subject) {
		return
	}
	if m.Routing.Preflight {
		if rule = rule.preflight(); rule == nil {
			return
		}
	}
	c := rule.chargeOn(route)
	if m.Routing.Preflight {
		c.Scope = strings.TrimSpace(c.Scope + " " + preflightScope)
	}
	c.Metered = rule.onlyByKey && m.Client.KeyID != ""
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
		// A shared bucket's payer is "", which WithoutPass cannot tell from having no pass.
		if earlier.Rule.namingID == rule.namingID && len(rule.naming) > 0 {
			c.Client = cmp.Or(earlier.WithoutPass, earlier.Client)
		}
	}
	if c.Client == "" {
		c.Client = rule.naming.payer(r, &m.Client)
	}
	if pass := m.Client.Pass.Name; rule.Challenge && pass != "" {
		c.WithoutPass, c.Client, c.Metered = c.Client, pass, false
	} else {
		c.Limit = rule.limitFrom(m.Customer.PeriodStart)
	}
	m.Charges = append(m.Charges, c)
}
