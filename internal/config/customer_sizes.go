package config

import (
	"slices"
	"strconv"

	"sluice/internal/config/yamldoc"
	"sluice/internal/customers"
	"sluice/proxy/policy"
	"sluice/proxy/route"
)

// A sizer makes the rules for the sizes that one customer has in place of its plan's.
// Once the config is read it changes nothing, and is safe for concurrent use.
type sizer struct {
	limits *definedLimits
	plans  *definedPlans
	draft  *draft // for its routes
}

// rules is policy.APIKeys.Resize.
func (s sizer) rules(plan, limits string) (rules []*policy.Rule) {
	sizes, _ := customers.ParseSizes(limits) // unreadable sizes leave the plan's in force
	for _, size := range sizes {
		if rule := s.rule(new(yamldoc.Report), value{}, plan, size); rule != nil {
			rules = append(rules, rule)
		}
	}
	return rules
}

// rule lays a size over the plan's or, if the plan lacks that limit, over the limit's own. It returns nil after an error.
func (s sizer) rule(r *yamldoc.Report, at value, plan string, size customers.Size) *policy.Rule {
	written := asSettings(at, size)
	entry := s.limits.entries[size.Name]
	switch {
	case entry == nil && len(s.limits.names) == 0:
		r.Errorf(written.Name, "no limit is named %.40q: define it under limits", size.Name)
		return nil
	case entry == nil:
		r.Errorf(written.Name, "no limit is named %.40q: %s", size.Name, yamldoc.Suggest(size.Name, s.limits.names))
		return nil
	case entry.item.rule == nil:
		r.Errorf(written.Name, "the limit %q has an error in the config: correct that first", size.Name)
		return nil
	}
	base := *entry.item
	if own := s.plans.entries[plan]; own != nil {
		if spec, listed := own.item.specs[size.Name]; listed {
			base.spec, base.rule = spec, own.item.Rules[slices.IndexFunc(own.item.Rules, func(r *policy.Rule) bool { return r.Name == size.Name })]
		}
	}
	if own := resized(r, &base, written); own != nil {
		return own.rule
	}
	return nil
}

// asSettings gives each part of a size a key that names it within the customer's record.
func asSettings(at value, size customers.Size) sizeSettings {
	text := func(key, text string) value {
		if text == "" {
			return value{}
		}
		return value{Key: at.Key + "." + key, Text: text, File: at.File, Line: at.Line}
	}
	number := func(key string, n *int64) value {
		if n == nil {
			return value{}
		}
		return text(key, strconv.FormatInt(*n, 10))
	}
	return sizeSettings{
		At: at, Name: text("name", size.Name), Rate: text("rate", size.Rate), Burst: number("burst", size.Burst),
		Initial: number("initial", size.Initial), MaxWait: text("max_wait", size.MaxWait), Max: number("max", size.Max),
	}
}

// check is customers.Plans.CheckSize. As for a plan, each route's cost must fit.
func (s sizer) check(r *yamldoc.Report, at value, plan string, size customers.Size) {
	rule, routes := s.rule(r, at, plan, size), s.draft.Routes
	if rule == nil || !slices.ContainsFunc(routes, func(rt policy.Route) bool { return neverFits(rt.Cost, rule) }) || r.ErrorCount() > 0 {
		return
	}
	everywhere := !slices.ContainsFunc(routes, func(rt policy.Route) bool { return rt.Lists(rule) })
	if own := s.plans.entries[plan]; own != nil {
		_, inPlan := own.item.specs[size.Name]
		everywhere = everywhere || inPlan
	}
	for i, uses := range route.KeyUses(policy.Patterns(routes)) {
		takesKeys := !slices.ContainsFunc(uses, func(use route.KeyUse) bool { return use.Mode == route.KeyNone })
		if rt := routes[i]; takesKeys && neverFits(rt.Cost, rule) && (everywhere || rt.Lists(rule)) {
			r.Errorf(at, "the route %s costs %d, which can never fit %q at a size of %d: enlarge it", rt.Label(), rt.Cost, rule.Name, rule.Limit.Capacity())
		}
	}
}
