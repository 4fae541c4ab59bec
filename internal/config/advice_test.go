package config

import (
	"strings"
	"testing"

	"sluice/test/testkit"
)

func routeTo(url string) string { return "routes: [{backend: '" + url + "'}]" }

func TestAdviceWorksWhenFollowed(t *testing.T) {
	limited := func(setting string) string {
		return "limits: [{name: a, rate: 1/s, " + setting + "}]\nroutes: [{backend: demo, limits: [a]}]"
	}
	for _, x := range []struct{ broken, advice, followed string }{
		{`routes: [{path: "*.php", backend: demo}]`, `when: {path: "*.php"}`, limited(`when: {path: "*.php"}`)},
		{`routes: [{path: "/*.php", backend: demo}]`, `when: {path: "/*.php"}`, limited(`when: {path: "/*.php"}`)},
		{oneRoute + "clients: {ipv4_prefix: 24}", "per: network", limited("per: network")},
		{oneRoute + "ipv4_prefix: 24", "per: network", limited("per: network")},
		{limited("ipv4_prefix: 16"), "network:16", limited("per: network:16")},
		{oneRoute + "log: {file: x}", "remove file, and redirect it", oneRoute + "log: {}"},
	} {
		if got := loadErrors(t, site(t, x.broken)); !strings.Contains(got, x.advice) {
			t.Errorf("%s: got %s, want %s", x.broken, got, x.advice)
		}
		load(t, site(t, x.followed))
	}
}

func TestAdviceOnAnUnknownFieldOfAKey(t *testing.T) {
	path := site(t, oneRoute+"api_keys: {file: keys.yaml}")
	testkit.Write(t, testkit.Beside(path, "keys.yaml"), "keys:\n  - id: a\n    key: k\n    owner: hunter2\n")
	if got := loadErrors(t, path); !strings.HasPrefix(got, "keys.yaml:4: unknown setting: remove it, make it a comment with #") || strings.Contains(got, "hunter2") {
		t.Errorf("got %s", got)
	}
	testkit.Write(t, testkit.Beside(path, "keys.yaml"), "keys:\n  - id: a\n    key: k\n    # owner: hunter2\n")
	load(t, path)
}

func TestSuggestedBackendURLsLoad(t *testing.T) {
	const socket, example = "unix:///a.sock", "http://10.0.0.5:8080"
	for written, want := range map[string]string{
		"http://unix:/a.sock": socket, "http://unix:/a.sock:/app/": socket, "/a.sock": socket, "unix//a.sock": socket,
		"unix@/a.sock": socket, "unix:/a.sock|http://localhost/": socket, "http+unix://%2Fa.sock": socket,
		"unix://a.sock": "unix:///run/app.sock", "app:3000": "http://app:3000", "http://app:3000/x": "http://app:3000",
		":3000": example, "app:port": example, "app:99999": example,
	} {
		if got := loadErrors(t, site(t, routeTo(written))); !strings.HasSuffix(got, " "+want) {
			t.Errorf("%s: got %s, want %s", written, got, want)
		}
		load(t, site(t, routeTo(want)))
	}
}
