package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"sluice/proxy/server"
	"sluice/proxy/server/budget"
)

// Listeners reports the connection budget and the certificates.
func Listeners(s *server.Server) prometheus.Collector {
	return collector(func(out scrape) {
		usage := s.Usage()
		descriptors, memory := usage[budget.Descriptors], usage[budget.Memory]
		out.gauge("connection_descriptors", "Descriptors charged to the connection budget.", float64(descriptors.Used))
		out.gauge("connection_descriptors_limit", "Descriptors in the connection budget.", float64(descriptors.Limit))
		out.gauge("connection_memory_bytes", "Estimated memory of connections, requests and unfinished headers.", float64(memory.Used))
		out.gauge("connection_memory_limit_bytes", "The connection_memory in force.", float64(memory.Limit))
		for _, u := range usage {
			out.counter("connections_evicted_total", "Connections closed to stay within the budget.", uint64(u.Evicted), label{"resource", u.Resource.String()})
		}
		for _, cert := range s.Certificates() {
			out.gauge("certificate_expiry_timestamp_seconds", "Unix time at which the certificate for a name expires; 0 until ACME has obtained it.",
				float64(max(cert.Expires.Unix(), 0)), label{"name", cert.Name})
		}
	})
}
