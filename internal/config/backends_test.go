package config

import (
	"strings"
	"testing"

	"sluice/proxy/backend"
	"sluice/test/testkit"
)

func backendWith(settings string) string {
	return "backends:\n  - name: a\n    urls: [https://app]\n    " + settings + "\nroutes: [{backend: a}]"
}

func TestSocketURLs(t *testing.T) {
	for written, want := range map[string]string{
		"unix:///run/App@1.sock": "/run/App@1.sock", "unix:/a.sock": "/a.sock", "unix:///a b%25.sock": "/a b%.sock",
	} {
		c := load(t, site(t, routeTo(written)+"\nlisten: ':80'"))
		testkit.Equal(t, written, c.Proxy.Backends[0].URLs[0].Path, want)
		testkit.Equal(t, "warnings", len(c.Warnings), 0)
	}
}

func TestFingerprintAsPeoplePasteIt(t *testing.T) {
	want := strings.Repeat("0A:1B:", 15) + "2C:FF"
	bare := strings.ToLower(strings.ReplaceAll(want, ":", ""))
	for _, pasted := range []string{
		want, bare, "sha256 Fingerprint=" + want, "SHA256 Fingerprint=" + want, "sha256:" + bare,
		`"SHA-256: ` + want + `"`, "\"\u200e" + strings.ReplaceAll(want, ":", " ") + ` "`,
	} {
		c := load(t, site(t, backendWith("tls:\n      fingerprint: "+pasted)))
		testkit.Equal(t, pasted, c.Proxy.Backends[0].TLS.Fingerprint, backend.Fingerprint(want))
	}
}

func TestBadPinsAndUpgradesAreRefused(t *testing.T) {
	for settings, want := range map[string]string{
		"tls: {fingerprint: " + strings.Repeat("ab", 20) + "}":                  "-fingerprint -sha256",
		`tls: {fingerprint: ""}`:                                                "is not a SHA-256",
		"tls: {ca_file: ca.pem, fingerprint: " + strings.Repeat("ab", 32) + "}": "remove one of them",
		"upgrades: [H2C]":     "past all routes and limits",
		"upgrades: [TLS/1.2]": "past all routes and limits",
		`upgrades: ["*"]`:     "is not a protocol",
	} {
		if got := loadErrors(t, site(t, backendWith(settings))); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", settings, got, want)
		}
	}
}

func TestHealthChecksTakeAHostOfTheirRoutes(t *testing.T) {
	for routes, want := range map[string]string{
		"{backend: a}, {host: other.example, backend: demo}":                              "",
		"{host: '*.example.com', backend: a}":                                             "www.example.com",
		"{host: '*.example.com', backend: a}, {host: [a.example, b.example], backend: a}": "a.example",
	} {
		c := load(t, site(t, "backends: [{name: a, urls: [http://app], health_check: {path: /}}]\nroutes: ["+routes+"]"))
		testkit.Equal(t, routes, c.Proxy.Backends[0].HealthCheck.Host, want)
	}
}
