package config

import (
	"slices"

	"sluice/internal/config/yamldoc"
	"sluice/limit"
	"sluice/proxy/policy"
	"sluice/proxy/route"
)

// checkRouteLimits checks each route against the limits and plans that its requests meet.
func checkRouteLimits(r *yamldoc.Report, s *settings, plans *definedPlans, p draft) {
	var uses [][]route.KeyUse
	if checkMatches(r, s.Routes.List, p.Routes) && s.Customers.APIKeys.At.Given() {
		uses = route.KeyUses(policy.Patterns(p.Routes))
	}
	longestPlan := 0
	for _, plan := range p.Plans {
		longestPlan = max(longestPlan, len(plan.Rules))
	}
	for i, rt := range p.Routes {
		checkOwnLimits(r, s.Routes.List[i], rt, longestPlan)
		switch {
		case uses == nil:
		case len(uses[i]) == 1 && uses[i][0].Mode == route.KeyNone:
			checkKeyless(r, s.Routes.List[i], rt)
		case rt.Cost > 1:
			for _, name := range plans.names {
				checkPlanLimits(r, s.Routes.List[i], rt, plans.entries[name].item, uses[i], name == p.APIKeys.AnonymousPlan)
			}
		}
	}
}

func neverFits(cost int64, rule *policy.Rule) bool {
	return cost > rule.Limit.Capacity() && !rule.IgnoreCost && rule.Limit.Spec().Algorithm != limit.Concurrency
}

func checkOwnLimits(r *yamldoc.Report, s routeSettings, rt policy.Route, longestPlan int) {
	if n := len(rt.Rules) + longestPlan; n > limit.MaxCharges {
		r.Errorf(first(s.Limits).Or(s.At), "a request can meet at most %d limits, and this route has %d, counting the largest plan's: remove some", limit.MaxCharges, n)
	}
	for _, rule := range rt.Rules {
		if neverFits(rt.Cost, rule) {
			r.Errorf(s.Cost, "%d can never fit the limit %q, which holds %d: lower the cost, enlarge the limit, or give it ignore_cost: true",
				rt.Cost, rule.Limit.Name(), rule.Limit.Capacity())
		}
	}
}

// checkPlanLimits checks a plan on a route that takes keys. If only some of the
// route's methods meet the limit, the cost may be meant for the others.
func checkPlanLimits(r *yamldoc.Report, s routeSettings, rt policy.Route, plan *definedPlan, uses []route.KeyUse, anonymous bool) {
	for i, rule := range plan.Rules {
		// A request that is turned away for lack of a key is charged no quota.
		meets := func(use route.KeyUse) bool {
			return use.Mode == route.KeyOptional || use.Mode == route.KeyRequired && (!anonymous || rule.Limit.Spec().Algorithm != limit.Quota)
		}
		if neverFits(rt.Cost, rule) && slices.ContainsFunc(uses, meets) && !slices.Contains(rt.Rules, rule) {
			tell := r.Errorf
			if slices.ContainsFunc(uses, func(use route.KeyUse) bool { return !meets(use) }) {
				tell = r.Warnf
			}
			tell(s.Cost, "%d can never fit the limit %q, which holds %d in the plan %q (line %d): lower the cost, enlarge the limit, or give it ignore_cost: true",
				rt.Cost, rule.Limit.Name(), rule.Limit.Capacity(), plan.Name, plan.at[i].Line)
		}
	}
}

func perKey(rule *policy.Rule) bool { return rule.Per.ByKey() }

func checkKeyless(r *yamldoc.Report, s routeSettings, rt policy.Route) {
	if i := slices.IndexFunc(rt.Rules, perKey); i >= 0 {
		r.Warnf(first(s.Limits), "%q is per api_key, but this route reads no key and counts it by address: set api_key to required or optional",
			rt.Rules[i].Limit.Name())
	}
}

// checkMetering warns of a plan's quota, or limit with a size of its own, that
// counts customers by address only because per was left out.
func checkMetering(r *yamldoc.Report, limits *definedLimits, p draft) {
	for _, plan := range p.Plans {
		for _, rule := range plan.Rules {
			base := limits.entries[rule.Limit.Name()].item
			perCustomer := rule != base.rule || base.spec.Algorithm == limit.Quota
			if perCustomer && len(base.settings.Per) == 0 && plan.Name != p.APIKeys.AnonymousPlan {
				r.Warnf(base.settings.Size.Name, "%q is in a plan but counts each address, not each key: add per: api_key, or per: ip if that is meant", base.spec.Name)
			}
		}
	}
}

func checkKeysInUse(r *yamldoc.Report, s *settings, limits *definedLimits, routes []policy.Route) {
	if s.Customers.APIKeys.At.Given() {
		if !slices.ContainsFunc(routes, func(r policy.Route) bool { return r.APIKey >= route.KeyOptional }) {
			r.Warnf(s.Customers.APIKeys.At, "no route asks for a key: set api_key to required or optional on one")
		}
		return
	}
	for _, name := range limits.names {
		if defined := limits.entries[name].item; defined.rule != nil && perKey(defined.rule) {
			r.Errorf(first(defined.settings.Per), "api_key needs keys to check: add api_keys: {file: keys.yaml}, or count a header unchecked with per: header:X-API-Key")
		}
	}
	if len(s.Plans.List) > 0 {
		r.Warnf(s.Plans.List[0].At, "no plan applies without keys: add api_keys: {file: keys.yaml}")
	}
}
