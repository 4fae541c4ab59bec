package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"sluice/internal/customers"
)

// Customers reports the state of this instance's copy of the customers, if it has api_keys.
func Customers(live customers.Live) prometheus.Collector {
	return collector(func(out scrape) {
		s := live.Status()
		if s.Store == "" {
			return
		}
		out.gauge("customers", "Customers in this instance's copy.", float64(s.Count))
		out.gauge("customers_up", "0 while the copy is missing or cannot follow Redis.", oneIf(s.Ready && s.Up))
		out.gauge("customers_lost", "Customers whose last change is in the copy but no longer in Redis.", float64(s.Lost))
		out.gauge("customers_without_plan", "Customers who get 503 because the config lacks their plan.", float64(s.WithoutPlan))
	})
}
