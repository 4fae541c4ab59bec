package policy

import "sluice/proxy/identity"

// Plan is the set of limits that an API key adds to a route's own.
type Plan struct {
	Name  string
	Rules []*Rule
}

// noPlan is the plan of requests that have none.
var noPlan = &Plan{}

// planOf returns the limits that a customer's key brings.
func (t *Table) planOf(c identity.Customer) *Plan { return t.plan(c.Plan) }

// resize returns the plan's own version of a rule, if it has one.
func (p *Plan) resize(r *Rule) *Rule {
	for _, own := range p.Rules {
		if own.Name == r.Name {
			return own
		}
	}
	return r
}
