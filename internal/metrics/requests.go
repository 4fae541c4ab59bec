package metrics

import (
	"net/http"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"sluice/proxy"
)

var (
	statusClasses   = [...]string{"1xx", "2xx", "3xx", "4xx", "5xx"} // a status above 599 counts as 5xx
	durationBuckets = []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60}

	// Alerts watch these outcomes, and increase() needs a series to start at zero.
	outcomesShownAtZero = []proxy.Outcome{proxy.OutcomeForwarded, proxy.OutcomeRefused, proxy.OutcomeUnavailable, proxy.OutcomeBackendError}
)

// routeCounters are the series of one route. Each function creates its series
// when first called, so that a thousand quiet routes make a small scrape.
type routeCounters struct {
	vectors  []prometheus.Collector
	outcomes [proxy.Outcomes]func() prometheus.Counter
	classes  [len(statusClasses)]func() prometheus.Counter
	duration func() prometheus.Observer
}

func newRouteCounters(name string) *routeCounters {
	route := prometheus.Labels{"route": name}
	requests := counterVec("requests_total", "Finished requests.", route, "outcome")
	responses := counterVec("responses_total", "Finished requests by the class of their status.", route, "class")
	durations := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: prefix + "request_duration_seconds", ConstLabels: route, Buckets: durationBuckets,
		Help: "Time from arrival to the last byte, of requests sent to a backend. WebSockets are left out.",
	}, nil)

	c := &routeCounters{vectors: []prometheus.Collector{requests, responses, durations}}
	c.duration = sync.OnceValue(func() prometheus.Observer { return durations.WithLabelValues() })
	for i := range c.outcomes {
		c.outcomes[i] = lazyCounter(requests, proxy.Outcome(i).String())
	}
	for i, class := range statusClasses {
		c.classes[i] = lazyCounter(responses, class)
	}
	if name != "" {
		for _, outcome := range outcomesShownAtZero {
			c.outcomes[outcome]()
		}
	}
	return c
}

func (c *routeCounters) count(e *proxy.Event) {
	c.outcomes[e.Outcome]().Inc()
	c.classes[min(max(e.Status/100, 1), len(statusClasses))-1]().Inc()
	// Instant refusals and WebSockets that last for hours would hide how fast the site is.
	if e.Outcome == proxy.OutcomeForwarded && e.Status != http.StatusSwitchingProtocols || e.Outcome == proxy.OutcomeBackendError {
		c.duration().Observe(e.Duration.Seconds())
	}
}

func (m *Monitor) collectRequests(out scrape) {
	for _, route := range m.current().routes {
		for _, vector := range route.vectors {
			vector.Collect(out)
		}
	}
}
