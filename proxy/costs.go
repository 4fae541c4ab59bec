package proxy

import (
	"net/http"
	"slices"

	"sluice/proxy/backend"
	"sluice/proxy/cost"
	"sluice/proxy/policy"
)

// meters find the real costs of a request's charges that have cost_from.
type meters []meter

type meter struct {
	cost.Meter
	charge *policy.Charge
}

// start begins a meter for each such charge, on a response with that header.
func (ms *meters) start(charges policy.Charges, header http.Header) {
	for i := range charges {
		if c := &charges[i]; c.Rule.CostFrom != nil {
			*ms = append(*ms, meter{c.Rule.CostFrom.Meter(header), c})
		}
	}
}

// attach shows the meters what they need of a response, and hides from the client what is meant for them.
func (ms *meters) attach(response *backend.Response) {
	for _, m := range *ms {
		response.Hide(m.charge.Rule.CostFrom.Hidden())
	}
	if slices.ContainsFunc(*ms, func(m meter) bool { return m.charge.ReadsBody() }) {
		response.CopyBody(ms)
	}
}

func (ms *meters) Write(p []byte) (int, error) {
	for _, m := range *ms {
		if m.charge.ReadsBody() {
			_, _ = m.Write(p) // it never fails
		}
	}
	return len(p), nil
}

// finish records each cost that was found in its charge, and empties the list.
func (ms *meters) finish(usage backend.Usage) {
	for _, m := range *ms {
		c := m.charge
		c.MeasuredCost, c.Measured = m.Finish(cost.End{Trailer: usage.Hidden, BodySize: usage.BodySize, Duration: usage.Time})
		if !usage.Complete { // a part of a response tells only a part of its cost
			c.MeasuredCost = max(c.MeasuredCost, c.Cost)
		}
	}
	clear(*ms)
	*ms = (*ms)[:0]
}
