package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"sluice/proxy"
)

// Backends reports the load and health of the proxy's backends.
func Backends(p *proxy.Proxy) prometheus.Collector {
	return collector(func(out scrape) {
		for _, b := range p.Backends() {
			backend := label{"backend", b.Name}
			out.gauge("backend_in_flight", "Requests that hold a slot of the backend.", float64(b.InFlight), backend)
			out.gauge("backend_queued", "Requests that wait for a slot.", float64(b.Queued), backend)
			if b.MaxInFlight > 0 {
				out.gauge("backend_max_in_flight", "The backend's max_in_flight; absent without one.", float64(b.MaxInFlight), backend)
			}
			for _, u := range b.URLs {
				url := label{"url", u.URL}
				out.gauge("backend_url_healthy", "0 while the URL is being skipped.", oneIf(u.Healthy), backend, url)
				out.gauge("backend_url_in_flight", "Requests in flight to the URL.", float64(u.InFlight), backend, url)
			}
		}
	})
}
