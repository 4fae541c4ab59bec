package config

import (
	"slices"

	"sluice/limit"
	"sluice/proxy"
)

// crossCheck finds the faults that lie between sections.
func (b *builder) crossCheck(s *settings, p proxy.Config) {
	var uses [][]proxy.KeyUse
	if b.checkMatches(s.Routes, p.Routes) && s.APIKeys.At.given() {
		uses = proxy.KeyUses(p.Routes)
	}
	longestPlan := 0
	for _, plan := range p.Plans {
		longestPlan = max(longestPlan, len(plan.Rules))
	}
	for i, route := range p.Routes {
		b.checkOwnLimits(s.Routes[i], route, longestPlan)
		switch {
		case uses == nil:
		case len(uses[i]) == 1 && uses[i][0].Mode == proxy.KeyNone:
			b.checkKeyless(s.Routes[i], route)
		case route.Cost > 1:
			for _, name := range b.plans.names {
				b.checkPlanLimits(s.Routes[i], route, b.plans.entries[name].item, uses[i], name == p.APIKeys.AnonymousPlan)
			}
		}
	}
	b.checkKeysInUse(s, p.Routes)
	b.checkMetering(p)
	b.checkListeners(s, p)
	b.limits.warnUnused(&b.report, "list it in the limits of a route or plan")
	b.backends.warnUnused(&b.report, "make it a route's backend")
}

func neverFits(cost int64, rule *proxy.Rule) bool {
	return cost > rule.Limit.Capacity() && !rule.IgnoreCost && rule.Limit.Spec().Algorithm != limit.Concurrency
}

func (b *builder) checkOwnLimits(s routeSettings, route proxy.Route, longestPlan int) {
	if n := len(route.Rules) + longestPlan; n > limit.MaxCharges {
		b.fault(first(s.Limits).or(s.At), "a request can meet at most %d limits, and this route has %d, counting the largest plan's: remove some", limit.MaxCharges, n)
	}
	for _, rule := range route.Rules {
		if neverFits(route.Cost, rule) {
			b.fault(s.Cost, "%d can never fit the limit %q, which holds %d: lower the cost, enlarge the limit, or give it ignore_cost: true",
				route.Cost, rule.Limit.Name(), rule.Limit.Capacity())
		}
	}
}

// checkPlanLimits checks a plan on a route that takes keys. If only some of the
// route's methods meet the limit, the cost may be meant for the others.
func (b *builder) checkPlanLimits(s routeSettings, route proxy.Route, plan *definedPlan, uses []proxy.KeyUse, anonymous bool) {
	for i, rule := range plan.Rules {
		// A request that is turned away for lack of a key is charged no quota.
		meets := func(use proxy.KeyUse) bool {
			return use.Mode == proxy.KeyOptional || use.Mode == proxy.KeyRequired && (!anonymous || rule.Limit.Spec().Algorithm != limit.Quota)
		}
		if neverFits(route.Cost, rule) && slices.ContainsFunc(uses, meets) && !slices.Contains(route.Rules, rule) {
			tell := b.fault
			if slices.ContainsFunc(uses, func(use proxy.KeyUse) bool { return !meets(use) }) {
				tell = b.warn
			}
			tell(s.Cost, "%d can never fit the limit %q, which holds %d in the plan %q (line %d): lower the cost, enlarge the limit, or give it ignore_cost: true",
				route.Cost, rule.Limit.Name(), rule.Limit.Capacity(), plan.Name, plan.at[i].line)
		}
	}
}

func perKey(rule *proxy.Rule) bool {
	return slices.Contains(rule.Per, proxy.Source{Kind: proxy.FromAPIKey})
}

func (b *builder) checkKeyless(s routeSettings, route proxy.Route) {
	if i := slices.IndexFunc(route.Rules, perKey); i >= 0 {
		b.warn(first(s.Limits), "%q is per api_key, but this route reads no key and counts it by address: set api_key to required or optional",
			route.Rules[i].Limit.Name())
	}
}

// checkMetering warns of a plan's quota, or limit with a size of its own, that
// counts customers by address only because per was left out.
func (b *builder) checkMetering(p proxy.Config) {
	for _, plan := range p.Plans {
		for _, rule := range plan.Rules {
			base := b.limits.entries[rule.Limit.Name()].item
			sold := rule != base.rule || base.spec.Algorithm == limit.Quota
			if sold && len(base.settings.Per) == 0 && plan.Name != p.APIKeys.AnonymousPlan {
				b.warn(base.settings.Size.Name, "%q is in a plan but counts each address, not each key: add per: api_key, or per: ip if that is meant", base.spec.Name)
			}
		}
	}
}

func (b *builder) checkKeysInUse(s *settings, routes []proxy.Route) {
	if s.APIKeys.At.given() {
		if !slices.ContainsFunc(routes, func(r proxy.Route) bool { return r.APIKey >= proxy.KeyOptional }) {
			b.warn(s.APIKeys.At, "no route asks for a key: set api_key to required or optional on one")
		}
		return
	}
	for _, name := range b.limits.names {
		if defined := b.limits.entries[name].item; defined.rule != nil && perKey(defined.rule) {
			b.fault(first(defined.settings.Per), "api_key needs keys to check: add api_keys: {file: keys.yaml}, or count a header unchecked with per: header:X-API-Key")
		}
	}
	if len(s.Plans) > 0 {
		b.warn(s.Plans[0].At, "no plan applies without keys: add api_keys: {file: keys.yaml}")
	}
}
