package policy

import "sluice/limit"

// A browser hides a refused preflight behind a network error, so a page could
// never read its 429. Preflights therefore draw on a bucket of their own, which has
// room for many calls that the limit refuses and still stops a flood.
const (
	preflightScope  = "preflights"
	preflightFactor = 2
	sparePreflights = 20
)

// forPreflights returns the rule that preflights meet in place of r, or nil for none.
func (r *Rule) forPreflights() *Rule {
	if r.quota || len(r.CountOn) > 0 {
		return nil
	}
	own, size := r.Limit.Spec(), preflightFactor*r.Limit.Capacity()+sparePreflights
	spec := limit.Spec{Name: own.Name, Shadow: own.Shadow, Algorithm: limit.Concurrency, Max: size}
	if own.Algorithm != limit.Concurrency {
		spec.Algorithm, spec.Max, spec.Burst, spec.Rate = limit.TokenBucket, 0, size, own.Rate
		spec.Rate.Count *= preflightFactor
	}
	l, err := limit.New(spec)
	if err != nil { // it would be past the largest limit there can be
		return r
	}
	return NewRule(l, RuleSpec{Per: r.Per, IgnoreCost: r.IgnoreCost, RefundOn: r.RefundOn, Status: r.Status})
}
