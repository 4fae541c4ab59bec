package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"sluice/proxy"
)

// Backends reports the load and health of the proxy's backends.
func Backends(p *proxy.Proxy) prometheus.Collector {
	return collector(func(out scrape) {
		buffered := p.Buffered()
		const bufferedHelp = "The room that buffered bodies take."
		out.gauge("buffered_bytes", bufferedHelp, float64(buffered.Memory), label{"place", "memory"})
		out.gauge("buffered_bytes", bufferedHelp, float64(buffered.Disk), label{"place", "disk"})
		for _, b := range p.Backends() {
			backend := label{"backend", b.Name}
			out.gauge("backend_in_flight", "Requests that hold a slot of the backend.", float64(b.InFlight), backend)
			out.gauge("backend_queued", "Requests that wait for a slot.", float64(b.Queued), backend)
			if b.MaxInFlight > 0 {
				out.gauge("backend_max_in_flight", "The backend's max_in_flight; absent without one.", float64(b.MaxInFlight), backend)
				out.gauge("backend_busy", "1 while pages get the challenge.", oneIf(b.Busy), backend)
				out.counter("backend_shed_total", "Requests that found the queue full or waited too long.", b.Shed, backend)
				out.counter("backend_streamed_total", "Bodies that did not fit in a buffer.", b.Streamed, backend)
				out.counter("backend_cut_off_total", "Slow transfers that lost their slot to waiting requests.", b.CutOff, backend)
			}
			for _, u := range b.URLs {
				url := label{"url", u.URL}
				out.gauge("backend_url_healthy", "0 while the URL is being skipped.", oneIf(u.Healthy), backend, url)
				out.gauge("backend_url_in_flight", "Requests in flight to the URL.", float64(u.InFlight), backend, url)
			}
		}
	})
}
