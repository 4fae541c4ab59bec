package cli

import "sluice/internal/config"

func printPlans(out columns, cfg *config.Config) {
	table := cfg.Proxy.Table.Config()
	if len(table.Plans) == 0 {
		return
	}
	holders := table.APIKeys.Store.KeysByPlan()
	out.row("PLAN", "HELD BY", "LIMITS")
	for _, plan := range table.Plans {
		name, heldBy := plan.Name, counted(holders[plan.Name], "key")
		if cfg.CustomersInRedis {
			heldBy = "customers in Redis"
		}
		if jwt := table.APIKeys.JWT; jwt != nil && (jwt.PlanClaim != "" || jwt.DefaultPlan == name) {
			heldBy += " and tokens"
		}
		if name == table.APIKeys.AnonymousPlan {
			heldBy += " and requests without one"
		}
		if len(plan.Rules) == 0 {
			out.row(name, heldBy, "none")
		}
		for _, rule := range plan.Rules {
			out.row(name, heldBy, ruleName(rule)+": "+rule.Limit.Describe())
			name, heldBy = "", ""
		}
	}
	out.row()
}
