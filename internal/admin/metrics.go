package admin

import (
	"net/http"
	"runtime"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.uber.org/zap"

	"sluice/limit"
	"sluice/proxy"
	"sluice/proxy/backend"
)

// Every label's values come from the config or from a fixed list, never from a request.
var (
	requestsTotal   = counter("requests_total", "Finished requests.", "route", "outcome")
	responsesTotal  = counter("responses_total", "Finished requests by the class of their status.", "route", "class")
	requestDuration = describe("request_duration_seconds", "Time from arrival to the last byte, of requests sent to a backend. WebSockets are left out.", "route")

	limitRequests = counter("limit_requests_total", "Requests that a limit was asked about.", "limit")
	limitRefusals = counter("limit_refusals_total", "Requests that a limit refused (enforced) or would have refused (shadow).", "limit", "mode")

	storeUp         = gauge("store_up", "0 while Redis, or a shard of it, is down.", "store")
	storeCalls      = counter("store_calls_total", "Trips to the store, each with one batch.")
	storeDecisions  = counter("store_decisions_total", "Decisions and settlements in those batches.")
	storeRemembered = counter("store_remembered_total", "Refusals answered from memory, without a script call.")
	storeFallbacks  = counter("store_fallbacks_total", "Requests decided by redis.on_failure.")
	storeFailures   = counter("store_failures_total", "Times that Redis or a shard went down.")
	storeEvictions  = counter("store_evictions_total", "Live buckets that the full embedded store dropped.")
	storeBuckets    = gauge("store_buckets", "Keys in the embedded store.")

	backendInFlight    = gauge("backend_in_flight", "Requests that hold a slot of the backend.", "backend")
	backendMaxInFlight = gauge("backend_max_in_flight", "The backend's max_in_flight; absent without one.", "backend")
	backendQueued      = gauge("backend_queued", "Requests that wait for a slot.", "backend")
	backendURLHealthy  = gauge("backend_url_healthy", "0 while the URL is being skipped.", "backend", "url")
	backendURLInFlight = gauge("backend_url_in_flight", "Requests in flight to the URL.", "backend", "url")

	reloadsTotal  = counter("reloads_total", "Attempts to reload the config.", "result")
	reloadOK      = gauge("reload_ok", "0 while the latest attempt to reload has failed.")
	reloadTime    = gauge("reload_timestamp_seconds", "Unix time of the latest attempt to reload; absent before the first.")
	restartNeeded = gauge("restart_needed", "1 while a changed setting waits for a restart.")
	draining      = gauge("draining", "1 once shutdown has begun.")
	buildInfo     = gauge("build_info", "Always 1.", "version", "goversion")
)

func (s *Server) metricsHandler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{s}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{
		ErrorLog:            zap.NewStdLog(s.log),
		ErrorHandling:       promhttp.ContinueOnError,
		MaxRequestsInFlight: 8, // anyone who reaches the listener may scrape
	})
}

// A collector reads the counters when Prometheus asks, so that requests never touch client_golang.
type collector struct{ *Server }

// Describe sends nothing, which lets the set of series change with the config.
func (collector) Describe(chan<- *prometheus.Desc) {}

// Collect sends the present value of every series.
func (c collector) Collect(ch chan<- prometheus.Metric) {
	out, series := scrape(ch), c.monitor.current()
	for name, counts := range series.routes {
		out.route(name, counts)
	}
	out.route("", series.unrouted)
	for name, counts := range series.limits {
		out.add(limitRequests, float64(counts.requests.Load()), name)
		out.add(limitRefusals, float64(counts.refused.Load()), name, "enforced")
		out.add(limitRefusals, float64(counts.shadowed.Load()), name, "shadow")
	}
	out.store(c.limiter.Stats())
	for _, stats := range c.proxy.Backends() {
		out.backend(stats)
	}
	out.reloads(c.monitor.reloadState())
	out.add(draining, oneIf(c.monitor.draining.Load()))
	out.add(buildInfo, 1, c.version, runtime.Version())
}

type scrape chan<- prometheus.Metric

// route leaves out what has never happened, so that a thousand routes make a
// small scrape. The series that alerts watch start at zero, as increase() needs.
func (out scrape) route(name string, counts *routeCounts) {
	outcomes, classes := counts.totals()
	for i, n := range outcomes {
		outcome := proxy.Outcome(i)
		if n > 0 || name != "" && watched[outcome] {
			out.add(requestsTotal, float64(n), name, outcome.String())
		}
	}
	for class, n := range classes {
		if n > 0 {
			out.add(responsesTotal, float64(n), name, statusClasses[class])
		}
	}
	if count, sum, buckets := counts.latency.read(); count > 0 {
		out.send(prometheus.NewConstHistogram(requestDuration, count, sum, buckets, name))
	}
}

var watched = [proxy.Outcomes]bool{
	proxy.OutcomeForwarded: true, proxy.OutcomeRefused: true, proxy.OutcomeUnavailable: true, proxy.OutcomeBackendError: true,
}

func (out scrape) store(stats limit.Stats) {
	out.add(storeUp, oneIf(stats.Up), stats.Store)
	out.add(storeCalls, float64(stats.Calls))
	out.add(storeDecisions, float64(stats.Decisions))
	out.add(storeRemembered, float64(stats.Remembered))
	out.add(storeFallbacks, float64(stats.Fallbacks))
	out.add(storeFailures, float64(stats.Failures))
	out.add(storeEvictions, float64(stats.Evictions))
	out.add(storeBuckets, float64(stats.Buckets))
}

func (out scrape) backend(stats backend.Stats) {
	out.add(backendInFlight, float64(stats.InFlight), stats.Name)
	out.add(backendQueued, float64(stats.Queued), stats.Name)
	if stats.MaxInFlight > 0 {
		out.add(backendMaxInFlight, float64(stats.MaxInFlight), stats.Name)
	}
	for _, u := range stats.URLs {
		out.add(backendURLHealthy, oneIf(u.Healthy), stats.Name, u.URL)
		out.add(backendURLInFlight, float64(u.InFlight), stats.Name, u.URL)
	}
}

func (out scrape) reloads(r Reloads) {
	out.add(reloadsTotal, float64(r.Applied), "applied")
	out.add(reloadsTotal, float64(r.Failed), "failed")
	out.add(reloadOK, oneIf(r.Error == ""))
	out.add(restartNeeded, oneIf(len(r.NeedsRestart) > 0))
	if !r.Last.IsZero() {
		out.add(reloadTime, float64(r.Last.Unix()))
	}
}

func (out scrape) add(m metric, value float64, labels ...string) {
	out.send(prometheus.NewConstMetric(m.desc, m.kind, value, labels...))
}

// send turns a series that cannot be written into a logged error, and keeps the rest of the scrape.
func (out scrape) send(m prometheus.Metric, err error) {
	if err != nil {
		m = prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
	}
	out <- m
}

type metric struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("sluice_"+name, help, labels, nil)
}

func counter(name, help string, labels ...string) metric {
	return metric{describe(name, help, labels...), prometheus.CounterValue}
}

func gauge(name, help string, labels ...string) metric {
	return metric{describe(name, help, labels...), prometheus.GaugeValue}
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
