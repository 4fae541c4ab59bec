package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"sluice/proxy/identity/token"
)

// Tokens reports the checks of JWTs and the keys for them, if the config takes any.
func Tokens(live *token.Live) prometheus.Collector {
	return collector(func(out scrape) {
		s, ok := live.Stats()
		if !ok {
			return
		}
		out.gauge("jwt_keys", "Public keys that verify tokens.", float64(s.Keys))
		out.gauge("jwt_provider_up", "0 until the keys are fetched, and while fetching them fails.", oneIf(s.ProviderUp))
		out.counter("jwt_unknown_plans_total", "Valid tokens whose plan claim names no plan.", s.UnknownPlan)
		for result := token.Valid; result < token.Results; result++ {
			out.counter("jwt_checks_total", "Tokens checked. A valid one counts only when it is first seen.", s.Results[result], label{"result", result.String()})
		}
	})
}
