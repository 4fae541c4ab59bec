package policy

import "sluice/limit"

// A Charge is one bucket that a request draws on, from matching to settlement.
// Its Client is safe to show and to log, since clients' own values are hashed.
type Charge struct {
	limit.Charge
	Rule *Rule
	// Asked says that the limiter has answered, and State is then its answer.
	Asked bool
	State limit.State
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
	if c.Rule.quota && e.Undelivered || c.Rule.RefundOn.Has(e.Status) {
		return 0
	}
	return c.Cost
}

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

// AnyRefused reports whether a limit refused the request, or a shadow limit would have.
func (cs Charges) AnyRefused() bool {
	for i := range cs {
		if cs[i].State.Refused {
			return true
		}
	}
	return false
}
