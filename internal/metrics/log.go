package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"sluice/internal/logging"
)

// Log reports what the log has lost.
func Log(queue *logging.Queue) prometheus.Collector {
	return collector(func(out scrape) {
		out.counter("log_dropped_total", "Log lines lost to a stuck or failing output.", queue.Dropped())
	})
}
