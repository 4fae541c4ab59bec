package proxy

import (
	"sluice/limit"
	"sluice/proxy/policy"
)

// A receipt is the limiter's decision on a request's charges, kept until they are settled.
type receipt struct {
	limit.Decision
	charges policy.Charges
	plain   []limit.Charge // the limiter's copy of charges
}

// decide spends all the charges or none, and records each one's state.
func (r *receipt) decide(limiter *limit.Limiter, charges policy.Charges) error {
	r.charges, r.plain = charges, charges.AppendTo(r.plain[:0])
	err := limiter.Decide(r.plain, &r.Decision)
	charges.SetStates(r.States)
	return err
}

// settle corrects the charges of an admitted request to their real costs, as far as those are known.
func (r *receipt) settle(ending policy.Ending) {
	for i := range r.charges {
		r.charges[i].Units = r.charges[i].RealCost(ending)
	}
	r.Settle(func(i int) int64 { return r.charges[i].Units })
}
