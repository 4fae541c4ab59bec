//go:build unix

package test

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"sluice/test/harness"
)

// startWithRedisCA serves a keyed route. Its Redis is a stand-in that never completes a handshake.
func startWithRedisCA(t *testing.T, ca identity) *harness.Sluice {
	t.Helper()
	redis := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(redis.Close)
	return harness.Start(t, "redis: {url: 'rediss://"+redis.Listener.Addr().String()+"', ca_file: ca.pem}\napi_keys: {}\nroutes: [{backend: demo, api_key: required}]",
		harness.File("ca.pem", ca.certPEM), harness.File("keys.yaml", "keys: [{id: acme, key: leaked}]"))
}

func TestABrokenRedisCAHoldsBackNoRevocation(t *testing.T) {
	t.Parallel()
	s := startWithRedisCA(t, newIdentity(t, "ca"))
	if line := s.AwaitReload(func() { harness.WriteFile(t, filepath.Join(s.Dir, "ca.pem"), "") }); !strings.Contains(line, "holds no certificate") {
		t.Fatal(line)
	}
	before := s.Get("/", "X-API-Key: leaked").Status
	s.ReloadFile("keys.yaml", "keys: []")
	if after := s.Get("/", "X-API-Key: leaked").Status; before != 200 || after != 401 {
		t.Errorf("got %d, then %d, want 200, then 401", before, after)
	}
}

func TestANewRedisCAWaitsForARestart(t *testing.T) {
	t.Parallel()
	first := newIdentity(t, "first")
	s := startWithRedisCA(t, first)
	s.ReloadFile("ca.pem", newIdentity(t, "second").certPEM)
	s.ReloadFile("ca.pem", first.certPEM)
	if n := strings.Count(s.Logs(), `"settings":["redis"]`); n != 1 {
		t.Errorf("the log asks for a restart %d times, want once", n)
	}
}

func TestAdminTokenStaysWhileItsListenerWaitsForARestart(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, demoOnly+"admin: {listen: 127.0.0.1:0, token: first}")
	for _, step := range []struct {
		admin, token  string
		with, without int
	}{
		{"", "first", 200, 401},
		{"admin: {listen: ':0'}", "first", 200, 401},
		{"admin: {listen: ':0', token: second}", "second", 200, 401},
		{"admin: {listen: 127.0.0.1:0}", "any", 200, 200},
	} {
		s.Reload(demoOnly + step.admin)
		url := s.AdminURL + "/api/clients/192.0.2.1"
		if with, without := s.Get(url, "Authorization: Bearer "+step.token).Status, s.Get(url).Status; with != step.with || without != step.without {
			t.Errorf("after %q: %d with the token and %d without, want %d and %d", step.admin, with, without, step.with, step.without)
		}
	}
}
