package proxy

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"sluice/limit"
)

// statusWriter keeps only the status, so that a benchmark measures the proxy alone.
type statusWriter struct {
	header http.Header
	status int
}

func (w *statusWriter) Header() http.Header         { return w.header }
func (w *statusWriter) WriteHeader(status int)      { w.status = status }
func (w *statusWriter) Write(p []byte) (int, error) { return len(p), nil }

func BenchmarkRefusal(b *testing.B) {
	p := proxyOf(b, ruleOf(b, limit.Spec{Name: "per-user"}, "1/day", "header:X-User"))
	r := httptest.NewRequest(http.MethodGet, "/a/page", nil)
	r.Header.Set("X-User", "ann")
	w := &statusWriter{header: http.Header{}}
	p.ServeHTTP(httptest.NewRecorder(), r)
	b.ReportAllocs()
	for b.Loop() {
		clear(w.header)
		p.ServeHTTP(w, r)
	}
	if w.status != http.StatusTooManyRequests {
		b.Fatal(w.status)
	}
}
