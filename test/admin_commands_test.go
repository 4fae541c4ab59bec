//go:build unix

package test

import (
	"encoding/json"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"sluice/internal/admin"
	"sluice/test/harness"
)

func TestAdminUsageAndResetCommands(t *testing.T) {
	t.Parallel()
	s := startAdminSite(t, adminWithToken)
	adminSend(t, s, "/api", adminAcmeKey, 200, 200, 200, 429)
	adminSend(t, s, "/login", "X-Forwarded-For: 2001:db8::1", 200, 429)
	adminSend(t, s, "/app", "X-Tenant: ..", 200, 429)

	// An operator's copy of the config, which has the port that the server got.
	port := s.AdminURL[strings.LastIndex(s.AdminURL, ":"):]
	copyOfConfig := harness.File("config.yaml", "routes: [{backend: demo}]\nadmin: {listen: \""+port+"\", token: "+adminToken+"}\n")
	waits := regexp.MustCompile(`(\d+[dhms])+\b`)
	expect := func(want string, opts ...harness.Option) {
		t.Helper()
		r := harness.RunWith(t, opts...)
		got := regexp.MustCompile(` +`).ReplaceAllString(waits.ReplaceAllString(r.Stdout, "T"), " ")
		if got != want || r.Code != 0 {
			t.Errorf("exit code %d, %s, output:\n%s\nwant:\n%s", r.Code, r.Stderr, got, want)
		}
	}

	expect("LIMIT LEFT STATE ALLOWS\nkey-rate 0 of 3 must wait T 3 at once, then 1 a day\nyearly 497 of 500 whole again in T 500 each calendar year (UTC)\n",
		copyOfConfig, harness.Args("usage", "acme", "--limit", "key-rate", "--limit", "yearly"))
	expect("Cleared key-rate: it had 0 of 3 left (must wait T).\nKept the quota yearly, with 497 of 500 left (whole again in T). To clear it, add --limit yearly\n",
		copyOfConfig, harness.Args("reset", "acme"))
	expect("Cleared yearly: it had 497 of 500 left (whole again in T).\n",
		harness.Dir(s.Dir), harness.Args("reset", "acme", "--limit", "yearly", "--admin", s.AdminURL))
	expect("Cleared login: it had 0 of 1 left (banned for T).\n",
		harness.Env("SLUICE_ADMIN_TOKEN="+adminToken), harness.Args("reset", "2001:db8::/64", "--admin", "127.0.0.1"+port+"/"))
	expect("Cleared tenant: it had 0 of 1 left (must wait T).\n", copyOfConfig, harness.Args("reset", ".."))
	expect("There was nothing to clear.\n", copyOfConfig, harness.Args("reset", "acme"))

	adminSend(t, s, "/api", adminAcmeKey, 200)
	var usage admin.Usage
	r := harness.RunWith(t, copyOfConfig, harness.Args("usage", "acme", "--json"))
	if err := json.Unmarshal([]byte(r.Stdout), &usage); err != nil || adminLevels(usage.Buckets) != "key-rate 2/3, yearly 499/500" {
		t.Errorf("usage --json: %v: %+v", err, r)
	}

	fails := func(want string, opts ...harness.Option) {
		t.Helper()
		r := harness.RunWith(t, opts...)
		if r.Code != 1 || r.Stdout != "" || !strings.Contains(r.Stderr, want) || strings.Contains(r.Stderr, "a-secret") {
			t.Errorf("got %+v, want an error with %q", r, want)
		}
	}
	usageAt := func(url string) harness.Option { return harness.Args("usage", "a-secret", "--admin", url) }
	fails(`there is no limit "yerly"`, copyOfConfig, harness.Args("reset", "acme", "--limit", "yerly"))
	fails("name a client", copyOfConfig, harness.Args("reset", ""))
	fails("set SLUICE_ADMIN_TOKEN", usageAt(s.AdminURL))
	fails("is it the address in admin.listen?", usageAt(s.URL))
	fails("--admin takes a URL", usageAt("ftp://127.0.0.1"))
	fails("use --config FILE or --admin URL", harness.Args("usage", "acme"))
	fails("has no admin listener", harness.File("config.yaml", "routes: [{backend: demo}]\n"), harness.Args("usage", "acme"))
	s.Signal(syscall.SIGTERM)
	s.Wait()
	fails("is Sluice running?", usageAt(s.AdminURL))
}

func TestAdminCommandsReadOnlyTheAdminSection(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "limits: [{name: a, rate: 1/s}]\nroutes: [{backend: demo, limits: [a]}]\nadmin: {listen: 127.0.0.1:0, token: right}")
	const unreadable = "api_keys: {}\ntls: {cert_file: no.pem, key_file: no.pem}\nredis: {url: '${UNSET}'}\nroutes: [{bakend: demo}]\n"
	listen := "listen: '" + strings.TrimPrefix(s.AdminURL, "http://") + "'"
	for _, c := range []struct{ admin, token, fault string }{
		{listen + ", token: right", "", ""},
		{listen + ", token: '${TOKEN}'", "right", ""},
		{listen + ", token: 'right${TOKEN}'", "", "config.yaml:5: token: the environment variable TOKEN is not set"},
		{"listen: '${ADDRESS}'", "", "config.yaml:5: listen: the environment variable ADDRESS is not set"},
		{"listen: nowhere", "", `"nowhere" is not an address`},
	} {
		r := harness.RunWith(t, harness.Args("reset", "192.0.2.1"), harness.Env("SLUICE_ADMIN_TOKEN="+c.token),
			harness.File("config.yaml", unreadable+"admin: {"+c.admin+"}"))
		if (r.Stdout == "There was nothing to clear.\n") != (c.fault == "") || !strings.Contains(r.Stderr, c.fault) {
			t.Errorf("%s: got %+v, want the fault %q", c.admin, r, c.fault)
		}
	}
}
