package policy

import (
	"slices"
	"strings"

	"sluice/proxy/identity"
)

// Plan is the set of limits that an API key adds to a route's own.
type Plan struct {
	Name  string
	Rules []*Rule

	onRoutes []*Rule // a customer's sizes of limits that apply only where a route lists them
}

var (
	// noPlan is the plan of requests that have none.
	noPlan = &Plan{}
	// missingPlan stands for a plan that the config lacks. Its requests are not forwarded.
	missingPlan = &Plan{}
)

// planOf returns the limits that a customer's key brings.
func (t *Table) planOf(c identity.Customer) *Plan {
	plan := t.plan(c.Plan)
	switch {
	case plan == noPlan && (c.Plan != "" || len(t.plans) > 0):
		return missingPlan
	case c.Limits == "":
		return plan
	}
	own := t.ownPlans.Get(ownPlanKey{plan, c.Limits})
	if own == nil {
		own = t.withSizes(plan, t.config.APIKeys.Resize(c.Plan, c.Limits))
		t.ownPlans.Put(ownPlanKey{plan, strings.Clone(c.Limits)}, own) // the text is part of a large block of the store's
	}
	return own
}

// withSizes returns a plan in which the rules replace those of their names. A rule
// that neither the plan nor any route lists is added, since it would limit nothing otherwise.
func (t *Table) withSizes(plan *Plan, rules []*Rule) *Plan {
	own := &Plan{Name: plan.Name, Rules: slices.Clone(plan.Rules)}
	for _, rule := range rules {
		switch i := slices.IndexFunc(own.Rules, rule.sameName); {
		case i >= 0:
			own.Rules[i] = rule
		case slices.ContainsFunc(t.config.Routes, func(r Route) bool { return r.Lists(rule) }):
			own.onRoutes = append(own.onRoutes, rule)
		default:
			own.Rules = append(own.Rules, rule)
		}
	}
	return own
}

func (r *Rule) sameName(other *Rule) bool { return r.Name == other.Name }

// Lists reports whether the route lists a rule's limit, at any size.
func (r *Route) Lists(rule *Rule) bool { return slices.ContainsFunc(r.Rules, rule.sameName) }

// resize returns the plan's own version of a rule, if it has one.
func (p *Plan) resize(r *Rule) *Rule {
	for _, rules := range [...][]*Rule{p.Rules, p.onRoutes} {
		for _, own := range rules {
			if own.Name == r.Name {
				return own
			}
		}
	}
	return r
}

// maxOwnPlans bounds the remembered plans of customers who have sizes of their own.
// The counts are in the limiter, so dropping a plan loses none.
const maxOwnPlans = 10_000

// An ownPlanKey is the same for customers with the same plan and sizes.
type ownPlanKey struct {
	plan   *Plan
	limits string
}
