package policy

import "sluice/proxy/identity"

// Metered reports whether customers' use of the rule is kept: it is a quota that tells clients apart by key alone.
func (r *Rule) Metered() bool { return r.quota && r.onlyByKey }

// Quotas returns a customer's buckets of the metered rules, at its sizes and with its calendar.
func (t *Table) Quotas(c identity.Customer) Charges {
	own := t.planOf(c)
	list := t.newBucketList(func(*Rule) []string { return []string{c.ID.Name()} })
	list.periodStart = c.PeriodStart
	list.addPlan(own, (*Rule).Metered)
	list.addRoutes(own, (*Rule).Metered)
	return list.charges
}
