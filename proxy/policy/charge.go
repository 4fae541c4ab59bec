package policy

import "sluice/limit"

// A Charge is one bucket that a request draws on, from matching to settlement.
// Its Client is safe to show and to log, since clients' own values are hashed.
type Charge struct {
	limit.Charge
	Rule *Rule
	// WithoutPass is who would pay if the client's pass did not give it this bucket.
	WithoutPass string
	// Asked says that the limiter has answered, and State is then its answer.
	Asked bool
	State limit.State
	// Measured says that the response has told the cost, which is then MeasuredCost.
	Measured     bool
	MeasuredCost int64
	// Units is what an admitted request has been charged so far.
	Units int64
}

// chargeOn returns a charge of 1 that still lacks its Client.
func (r *Rule) chargeOn(route *Route) Charge {
	c := Charge{Charge: limit.Charge{Limit: r.Limit, Cost: 1}, Rule: r}
	if r.perRoute {
		c.Scope = route.Name
	}
	return c
}

// An Ending is what became of an admitted request.
type Ending struct {
	Status      int  // the backend's; 0 when the backend had no part in the answer
	Undelivered bool // the request surely reached no backend
}

// RealCost is what the charge comes to after such an ending.
func (c *Charge) RealCost(e Ending) int64 {
	if c.Rule.quota && e.Undelivered || c.Rule.RefundOn.Has(e.Status) || len(c.Rule.CountOn) > 0 && !c.Rule.CountOn.Has(e.Status) {
		return 0
	}
	if c.Measured {
		return c.MeasuredCost
	}
	return c.Cost
}

// ReadsBody reports whether the charge's real cost stands in the response's body.
func (c *Charge) ReadsBody() bool { return c.Rule.CostFrom != nil && c.Rule.CostFrom.ReadsBody() }

// Billed reports whether the charge is of a quota or has cost_from, so that its units are worth recording.
func (c *Charge) Billed() bool { return c.Rule.quota || c.Rule.CostFrom != nil }

// Charges are all the charges of one request.
type Charges []Charge

// AppendTo appends the charges in the form that the limiter takes.
func (cs Charges) AppendTo(plain []limit.Charge) []limit.Charge {
	for i := range cs {
		plain = append(plain, cs[i].Charge)
	}
	return plain
}

// SetStates records the limiter's answers, of which there is one for each charge, or none.
func (cs Charges) SetStates(states []limit.State) {
	for i, state := range states {
		cs[i].Asked, cs[i].State = true, state
	}
}

// Read runs a limiter's Peek or Reset on the charges, and records the states that it returns.
func (cs Charges) Read(read func([]limit.Charge) ([]limit.State, error)) error {
	states, err := read(cs.AppendTo(nil))
	cs.SetStates(states)
	return err
}

// BansBehindPass returns the buckets that could hold a ban which the client's pass would get around.
func (cs Charges) BansBehindPass() (buckets Charges) {
	for _, c := range cs {
		if c.WithoutPass != "" && c.Limit.Spec().Ban > 0 {
			c.Client, c.WithoutPass = c.WithoutPass, ""
			buckets = append(buckets, c)
		}
	}
	return buckets
}

// LongestRefusal returns the charge that refused the request for longest, or nil.
func (cs Charges) LongestRefusal() (longest *Charge) {
	for i := range cs {
		if c := &cs[i]; c.Refuses() && (longest == nil || c.State.Reset > longest.State.Reset) {
			longest = c
		}
	}
	return longest
}

// PassWouldHelp reports whether a pass lifts all that refused the request.
func (cs Charges) PassWouldHelp() bool {
	for i := range cs {
		if c := &cs[i]; c.Refuses() && (!c.Rule.Challenge || c.State.Banned) {
			return false
		}
	}
	return true
}

// Refuses reports whether the charge stops its request.
func (c *Charge) Refuses() bool { return c.State.Refused && !c.Rule.Shadow }

// AnyRefused reports whether a limit refused the request, or a shadow limit would have.
func (cs Charges) AnyRefused() bool {
	for i := range cs {
		if cs[i].State.Refused {
			return true
		}
	}
	return false
}
