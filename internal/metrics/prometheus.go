package metrics

import (
	"net/http"
	"runtime"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.uber.org/zap"
)

const prefix = "sluice_"

// Handler serves the metrics of the Monitor, of the process and of the further collectors.
func (m *Monitor) Handler(version string, log *zap.Logger, further ...prometheus.Collector) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(further...)
	registry.MustRegister(
		collector(m.collectRequests),
		collector(m.collectLimits),
		collector(m.collectReloads),
		collector(func(out scrape) {
			out.gauge("draining", "1 once shutdown has begun.", oneIf(m.IsDraining()))
			out.gauge("build_info", "Always 1.", 1, label{"version", version}, label{"goversion", runtime.Version()})
		}),
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{
		ErrorLog:            zap.NewStdLog(log),
		ErrorHandling:       promhttp.ContinueOnError,
		MaxRequestsInFlight: 8, // anyone who reaches the listener may scrape
	})
}

// A collector is a function that sends the present value of its series. It
// describes none in advance, which lets them change with the config.
type collector func(scrape)

func (collector) Describe(chan<- *prometheus.Desc)      {}
func (c collector) Collect(ch chan<- prometheus.Metric) { c(ch) }

// A scrape takes the series of one request from Prometheus.
type scrape chan<- prometheus.Metric

type label struct{ name, value string }

func (out scrape) counter(name, help string, value uint64, labels ...label) {
	out.send(prometheus.CounterValue, name, help, float64(value), labels)
}

func (out scrape) gauge(name, help string, value float64, labels ...label) {
	out.send(prometheus.GaugeValue, name, help, value, labels)
}

// send turns an invalid series into a logged error, and keeps the rest of the scrape.
func (out scrape) send(kind prometheus.ValueType, name, help string, value float64, labels []label) {
	byName := prometheus.Labels{}
	for _, l := range labels {
		byName[l.name] = l.value
	}
	desc := prometheus.NewDesc(prefix+name, help, nil, byName)
	m, err := prometheus.NewConstMetric(desc, kind, value)
	if err != nil {
		m = prometheus.NewInvalidMetric(desc, err)
	}
	out <- m
}

// counterVec returns counters that share the fixed labels and differ in the variable ones.
func counterVec(name, help string, fixed prometheus.Labels, variable ...string) *prometheus.CounterVec {
	return prometheus.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help, ConstLabels: fixed}, variable)
}

// lazyCounter looks a counter up once, at its first use. Until then it has no series.
func lazyCounter(vector *prometheus.CounterVec, values ...string) func() prometheus.Counter {
	return sync.OnceValue(func() prometheus.Counter { return vector.WithLabelValues(values...) })
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
