package metrics

import (
	"cmp"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"sluice/proxy"
)

// limitCounters are the series of one limit. All start at zero.
type limitCounters struct{ requests, refused, shadowed, costsMissing prometheus.Counter }

func newLimitCounters(name string) *limitCounters {
	limit := prometheus.Labels{"limit": name}
	requests := counterVec("limit_requests_total", "Requests that a limit was asked about.", limit)
	refusals := counterVec("limit_refusals_total", "Requests that a limit refused (enforced) or would have refused (shadow).", limit, "mode")
	missing := counterVec("limit_costs_missing_total", "Responses in which cost_from found no cost, so that the route's cost stayed charged.", limit)
	return &limitCounters{requests.WithLabelValues(), refusals.WithLabelValues("enforced"), refusals.WithLabelValues("shadow"), missing.WithLabelValues()}
}

// countLimits counts a request for each limit that was asked about it, and
// reports whether a shadow limit would have refused it.
func (m *Monitor) countLimits(c *tableCounters, e *proxy.Event) (shadowed bool) {
	for i := range e.Match.Charges {
		charge := &e.Match.Charges[i]
		counters := c.limits[charge.Limit.Name()]
		if !charge.Asked || counters == nil { // nil if a reload removed the limit while the request ran
			continue
		}
		counters.requests.Inc()
		if charge.Rule.CostFrom != nil && e.Outcome == proxy.OutcomeForwarded && !charge.Measured && charge.Units > 0 {
			counters.costsMissing.Inc()
		}
		if !charge.State.Refused {
			continue
		}
		shadow := charge.Rule.Shadow
		if shadow {
			shadowed = true
			counters.shadowed.Inc()
		} else {
			counters.refused.Inc()
		}
		// A bucket that everyone shares has no client, so the request's key or address is listed.
		m.refused.count(refusal{cmp.Or(charge.Client, e.Match.Client.Name()), charge.Limit.Name(), shadow})
	}
	return shadowed
}

func (m *Monitor) collectLimits(out scrape) {
	for _, c := range m.current().limits {
		out <- c.requests
		out <- c.refused
		out <- c.shadowed
		out <- c.costsMissing
	}
}

// LimitCounts are a limit's counts since the start.
type LimitCounts struct {
	Requests uint64 `json:"requests"`
	Refused  uint64 `json:"refused"`
	Shadowed uint64 `json:"shadowed"`
}

// Limit returns the counts of a limit, or zeros if no limit in force has that name.
func (m *Monitor) Limit(name string) LimitCounts {
	c := m.current().limits[name]
	if c == nil {
		return LimitCounts{}
	}
	return LimitCounts{valueOf(c.requests), valueOf(c.refused), valueOf(c.shadowed)}
}

func valueOf(c prometheus.Counter) uint64 {
	var m dto.Metric
	_ = c.Write(&m) // fails only for an unknown type of metric
	return uint64(m.GetCounter().GetValue())
}
