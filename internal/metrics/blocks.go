package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"sluice/internal/blocks"
)

// Blocks reports the blocks that were set by command.
func Blocks(list *blocks.List) prometheus.Collector {
	return collector(func(out scrape) {
		out.gauge("blocks", "Networks blocked by sluice block or the API.", float64(len(list.Blocks())))
	})
}
