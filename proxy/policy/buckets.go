package policy

import (
	"strings"

	"sluice/proxy/identity"
	"sluice/proxy/request"
	"sluice/proxy/route"
)

// Buckets returns every bucket that a client could own, at the sizes of its
// plan and with a cost of 1. The client is an address, a key's id, the value of
// a header, query parameter or cookie, or the Client of a charge. For a limit
// with several sources it is their values, with commas between them. The
// buckets that everyone shares belong to "global".
func (t *Table) Buckets(client string) Charges {
	own, periodStart, known := t.anonymous, "", false
	for _, id := range append(strings.Split(client, partSeparator), client) {
		if customer, ok := t.Customer(identity.KeyIDNamed(strings.TrimSpace(id))); ok {
			own, periodStart, known = t.planOf(customer), customer.PeriodStart, true
		}
	}
	list := t.newBucketList(func(r *Rule) []string {
		if r.Challenge && strings.HasPrefix(client, identity.PassPrefix) {
			return []string{client}
		}
		return r.naming.lookup(client, t)
	})
	list.periodStart = periodStart
	// The client may be a customer whose tokens only other instances have seen, on any plan.
	mayHoldToken := !known && t.mayHoldToken(client)
	if mayHoldToken {
		list.addPlan(t.plan(t.config.APIKeys.JWT.DefaultPlan), func(r *Rule) bool { return r.perKey })
	}
	list.addPlan(own, func(*Rule) bool { return true })
	list.addRoutes(own, func(*Rule) bool { return true })
	for i := range t.config.Plans { // an address may have used any plan's key
		list.addPlan(&t.config.Plans[i], func(r *Rule) bool { return !r.perKey || mayHoldToken })
	}
	return list.charges
}

// KeyBuckets returns the buckets that a key holder is shown: those of the plan,
// and of routes' limits that count by key. Shadow limits stay hidden.
func (t *Table) KeyBuckets(r *request.Request, m *Match) Charges {
	own := t.planOf(m.Customer)
	list := t.newBucketList(func(rule *Rule) []string { return []string{rule.naming.payer(r, &m.Client)} })
	list.periodStart = m.Customer.PeriodStart
	list.addPlan(own, func(r *Rule) bool { return !r.Shadow })
	list.addRoutes(own, func(r *Rule) bool { return r.perKey && !r.Shadow })
	return list.charges
}

// A bucketList gathers buckets, each once, at the size that it first meets.
type bucketList struct {
	routes  []Route
	payers  func(*Rule) []string
	charges Charges
	seen    map[bucketName]bool

	periodStart string // the customer's, if any
}

type bucketName struct{ limit, scope string }

func (t *Table) newBucketList(payers func(*Rule) []string) *bucketList {
	return &bucketList{routes: t.config.Routes, payers: payers, seen: map[bucketName]bool{}}
}

func (l *bucketList) addPlan(p *Plan, wanted func(*Rule) bool) {
	for _, r := range p.Rules {
		for i := range l.routes {
			if wanted(r) && l.routes[i].APIKey != route.KeyNone {
				l.add(r, &l.routes[i])
			}
		}
	}
}

func (l *bucketList) addRoutes(p *Plan, wanted func(*Rule) bool) {
	for i := range l.routes {
		for _, r := range l.routes[i].Rules {
			if wanted(r) {
				l.add(p.resize(r), &l.routes[i])
			}
		}
	}
}

func (l *bucketList) add(r *Rule, route *Route) {
	c := r.chargeOn(route)
	c.Limit = r.limitFrom(l.periodStart)
	name := bucketName{r.Name, c.Scope}
	if l.seen[name] {
		return
	}
	l.seen[name] = true
	for _, c.Client = range l.payers(r) {
		_, notAddress := identity.ParseNetwork(c.Client)
		c.Metered = r.onlyByKey && notAddress != nil && !strings.HasPrefix(c.Client, identity.PassPrefix)
		l.charges = append(l.charges, c)
	}
}
