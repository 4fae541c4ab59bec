package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"sluice/limit"
)

// Store reports the state of the limiter's store.
func Store(limiter *limit.Limiter) prometheus.Collector {
	return collector(func(out scrape) {
		stats := limiter.Stats()
		out.gauge("store_up", "0 while Redis, or a shard of it, is down.", oneIf(stats.Up), label{"store", stats.Store})
		out.gauge("store_shards_down", "Redis masters that are down.", float64(stats.ShardsDown))
		out.gauge("store_unsaved", "1 while the state file cannot be written.", oneIf(stats.Unsaved))
		out.counter("store_uncounted_units_total", "Quota units that Redis lacks or may lack after a failure.", stats.Uncounted)
		out.counter("store_calls_total", "Trips to the store, each with one batch.", stats.Calls)
		out.counter("store_decisions_total", "Decisions and settlements in those batches.", stats.Decisions)
		out.counter("store_remembered_total", "Refusals answered from memory, without a script call.", stats.Remembered)
		out.counter("store_fallbacks_total", "Requests decided by redis.on_failure.", stats.Fallbacks)
		out.counter("store_failures_total", "Times that Redis or a shard went down.", stats.Failures)
		out.counter("store_evictions_total", "Live buckets that the full embedded store dropped.", stats.Evictions)
		out.gauge("store_buckets", "Keys in the embedded store.", float64(stats.Buckets))
	})
}
