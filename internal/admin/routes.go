package admin

import (
	"io"
	"net/http"
	"net/http/pprof"

	"sluice/internal/metrics"
)

// routes are handlers by their http.ServeMux pattern.
type routes map[string]http.HandlerFunc

// guardedRoutes lists the groups of routes behind the guard. Each group of the API has a file.
func guardedRoutes(o Options) []routes {
	return []routes{
		statusRoutes(o),
		bucketRoutes(o),
		blockRoutes(o),
		customerRoutes(o),
		usageRoutes(o),
		{
			"GET /debug/pprof/profile":   pprof.Profile,
			"GET /debug/pprof/heap":      pprof.Handler("heap").ServeHTTP,
			"GET /debug/pprof/goroutine": pprof.Handler("goroutine").ServeHTTP,
		},
	}
}

func newHandler(o Options, g *guard) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", serveOK)
	// Readiness ignores the store and the backends: every instance shares them, so
	// their outage would take all instances out of rotation at once.
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		if o.Monitor.IsDraining() {
			http.Error(w, "draining", http.StatusServiceUnavailable)
			return
		}
		if !o.Customers.Index().Ready() {
			http.Error(w, "the customers have not been read from Redis yet", http.StatusServiceUnavailable)
			return
		}
		serveOK(w, r)
	})
	mux.Handle("GET /metrics", o.Monitor.Handler(o.Version, o.Log, append(o.Collectors, metrics.Store(o.Limiter), metrics.Backends(o.Proxy), metrics.Customers(o.Customers))...))
	mux.HandleFunc("GET /{$}", g.servePage)
	mux.HandleFunc("GET /assets/{name}", serveAsset)
	for _, group := range guardedRoutes(o) {
		for pattern, handler := range group {
			mux.Handle(pattern, g.protect(handler))
		}
	}
	return withCommonHeaders(mux)
}

func serveOK(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") }
