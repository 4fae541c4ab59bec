package replay

import (
	"sluice/limit"
	"sluice/proxy/policy"
)

const hardestHit = 10

// limitStats keeps the figures of one limit at one size.
type limitStats struct {
	rule        *policy.Rule
	plan        string // the plan that resized the limit, if any
	simulated   bool
	tokenBucket bool
	costParts   costParts

	requests, refused, banned int64
	unmeasured                int64 // requests whose line does not tell the cost that cost_from asks for

	clients  clientTable
	everyone client // owns the bucket when all clients share the bucket
	timeline timeline
}

func newLimitStats(rule *policy.Rule, plan string, maxClients int) *limitStats {
	spec := rule.Limit.Spec()
	t := &limitStats{
		rule: rule, plan: plan, costParts: costPartsOf(rule.CostFrom),
		simulated: spec.Algorithm != limit.Concurrency, tokenBucket: spec.Algorithm == limit.TokenBucket,
	}
	var p refillRate
	if t.tokenBucket {
		p.count, p.seconds = spec.Rate.Whole()
	}
	t.clients = newClientTable(p, maxClients)
	return t
}

// count records charge i of a request.
func (t *limitStats) count(p *queuedRequest, i int) {
	charge, now := &p.match.Charges[i], p.at
	var c, owner *client
	if charge.Client == "" {
		c, owner = t.clients.client(p.sender(), now), &t.everyone
	} else {
		c = t.clients.client(p.displayName(charge.Client), now)
		owner = c
	}
	if t.tokenBucket && charge.Limit == t.rule.Limit {
		owner.spend(t.clients.rate, charge.Scope, now, charge.Cost, p.realCost(i))
	}

	// A path with two readings may meet two buckets of one limit, and is still one request.
	met, refused := false, false
	for j := range i {
		if p.match.Charges[j].Limit == charge.Limit {
			met, refused = true, refused || p.match.Charges[j].State.Refused
		}
	}
	slot := t.timeline.slot(now / 1e6)
	if !met {
		t.requests++
		c.requests++
		slot.requests++
		if charge.Rule.CostFrom != nil && !charge.Measured && p.match.Verdict == policy.Forward {
			t.unmeasured++
		}
	}
	if charge.State.Refused && !refused {
		t.refused++
		c.refused++
		slot.refused++
		if charge.State.Banned {
			t.banned++
		}
	}
}

func (t *limitStats) resetBuckets() {
	t.everyone.buckets = nil
	for _, c := range t.clients.clients {
		c.buckets = nil
	}
}

// report covers first to last, in Unix seconds.
func (t *limitStats) report(first, last int64) LimitReport {
	spec, described := t.rule.Limit.Spec(), *t.rule
	described.Shadow = false // the report says that in a field of its own
	r := LimitReport{
		Name: spec.Name, Plan: t.plan, Algorithm: spec.Algorithm.String(), Description: described.Describe(),
		Rate: spec.Rate.String(), Burst: spec.Burst, Per: t.rule.Per.Names(), Shadow: spec.Shadow,
		Requests: t.requests, Refused: t.refused, Banned: t.banned,
		Clients: t.clients.counts(), HardestHit: t.clients.hardestHit(hardestHit), Timeline: t.timeline.report(first, last),
	}
	switch peak := t.everyone.peak; {
	case peak > 0:
		r.SmallestBurst = &Bursts{P99: peak, P999: peak, All: peak}
	case t.tokenBucket && t.requests > 0:
		r.SmallestBurst = t.clients.bursts(r.Clients.Clients)
	}
	return r
}
