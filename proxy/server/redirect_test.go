package server

import (
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"go.uber.org/zap"

	"sluice/proxy/server/certs"
)

func TestRedirectKeepsHostAndTarget(t *testing.T) {
	for _, c := range []struct {
		plain, https       int
		host, target, want string
	}{
		{80, 443, "example.com", "/a%2Fb//c?d=e|f", "https://example.com/a%2Fb//c?d=e|f"},
		{80, 443, "example.com:80", "//other.example/", "https://example.com//other.example/"},
		{80, 443, "[2001:db8::1]", "/", "https://[2001:db8::1]/"},
		{80, 443, "example.com", "http://example.com/a?b", "https://example.com/a?b"},
		{80, 8443, "example.com", "/", "https://example.com:8443/"},
		{8080, 8443, "localhost:8080", "/", "https://localhost:8443/"},
		{8080, 8443, "example.com", "/", "https://example.com/"}, // through a port mapping
		{80, 443, "", "/", ""},
		{80, 443, "example.com", "*", ""},
	} {
		r, w := httptest.NewRequest(http.MethodPost, c.target, nil), httptest.NewRecorder()
		r.Host = c.host
		newRedirect(certs.NewStore(certs.Addresses{}, zap.NewNop()), &net.TCPAddr{Port: c.plain}, &net.TCPAddr{Port: c.https}).ServeHTTP(w, r)
		wantStatus := http.StatusPermanentRedirect
		if c.want == "" {
			wantStatus = http.StatusBadRequest
		}
		if got := w.Header().Get("Location"); w.Code != wantStatus || got != c.want {
			t.Errorf("%+v: got %d to %q", c, w.Code, got)
		}
	}
}
