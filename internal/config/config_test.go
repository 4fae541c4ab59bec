package config

import (
	"fmt"
	"net/netip"
	"net/url"
	"testing"
	"time"

	"go.uber.org/zap/zapcore"

	"sluice/limit"
	"sluice/proxy"
	"sluice/proxy/backend"
	"sluice/proxy/identity"
	"sluice/proxy/policy"
	"sluice/proxy/route"
	"sluice/proxy/server"
	"sluice/test/testkit"
)

func describe(rules []*policy.Rule) (lines []string) {
	for _, r := range rules {
		lines = append(lines, fmt.Sprintf("%s: %s; per %v ignore_cost=%t refund_on=[%v] shadow=%t",
			r.Limit.Name(), r.Limit.Describe(), r.Per, r.IgnoreCost, r.RefundOn, r.Limit.Spec().Shadow))
	}
	return lines
}

func prefixes(texts ...string) (list []netip.Prefix) {
	for _, text := range texts {
		list = append(list, netip.MustParsePrefix(text))
	}
	return list
}

func TestEverySettingArrives(t *testing.T) {
	path := site(t, testkit.Read(t, "testdata/full.yaml"))
	c := load(t, path)
	p := c.Proxy.Table.Config()
	trusted := prefixes("10.0.0.0/8", "192.0.2.1/32")
	testkit.Equal(t, "certificate", c.Server.TLS.Certificates[0].Leaf.SerialNumber.Int64(), 1)
	testkit.Equal(t, "server", c.Server, server.Config{Listen: "127.0.0.1:8443", ProxyProtocol: true, Trusted: trusted, TLS: c.Server.TLS})
	testkit.Equal(t, "redis", *c.Redis, limit.RedisOptions{
		URL: "rediss://cache.internal:6379", Mode: limit.Cluster, CAFile: testkit.Beside(path, "ca.pem"),
		Prefix: "007", Timeout: 100 * time.Millisecond, OnFailure: limit.FailDeny,
	})
	testkit.Equal(t, "files", []string{c.StateFile, c.KeysFile}, []string{testkit.Beside(path, "state/quota.db"), testkit.Beside(path, "keys.yaml")})
	testkit.Equal(t, "admin", c.Admin, Admin{"127.0.0.1:9091", "0012e3"})
	testkit.Equal(t, "log", c.Log, Log{zapcore.WarnLevel, LogJSON})
	testkit.Equal(t, "switches", []any{c.Proxy.Access, c.Proxy.RateLimitHeaders, c.ShutdownTimeout}, []any{proxy.AccessOff, false, time.Duration(0)})
	testkit.Equal(t, "addresses", p.Clients.AddressConfig, identity.AddressConfig{TrustedProxies: trusted, IPHeader: "CF-Connecting-IP", IPv6Prefix: 56})
	testkit.Equal(t, "clients", fmt.Sprint(p.Clients.Exempt, "; ", p.Clients.Block), "ip 2001:db8::/32; ip 198.51.100.7")
	testkit.Equal(t, "api_keys", fmt.Sprint(recordsOf(t, c), p.APIKeys.From, p.APIKeys.AnonymousPlan, " ", p.APIKeys.UsagePath), "[] [header:X-Token query:Key bearer]Visitor /usage")
	testkit.Equal(t, "limits", describe(p.Rules), []string{
		"Per.IP: 20 at once, then 10 a second; a new client starts with 0; a request waits up to 2s; per [ip] ignore_cost=false refund_on=[] shadow=false",
		"login: at most 5 in any 15 minutes; going over means a ban of 24h; per [ip] ignore_cost=false refund_on=[302, 500-599] shadow=false",
		"key-rate: 2 at once, then 2 a second; per [api_key route] ignore_cost=true refund_on=[] shadow=false",
		"monthly: 10000 each calendar month (Europe/Berlin); per [api_key] ignore_cost=false refund_on=[] shadow=false",
		"slots: at most 2 in flight; per [ip] ignore_cost=false refund_on=[] shadow=true",
	})
	testkit.Equal(t, "a plan's own sizes", describe(p.Plans[2].Rules), []string{
		"key-rate: 50 at once, then 50 a second; per [api_key route] ignore_cost=true refund_on=[] shadow=false",
		"monthly: 5000000 each calendar month (Europe/Berlin); per [api_key] ignore_cost=false refund_on=[] shadow=false",
		"slots: at most 9 in flight; per [ip] ignore_cost=false refund_on=[] shadow=true",
	})
	testkit.Equal(t, "a plan shares the rules that it does not resize", p.Plans[1].Rules[0] == p.Rules[2], true)

	demo, plain := backend.Defaults("demo"), backend.Defaults("http://10.0.0.7:9000")
	demo.Demo, plain.URLs = true, []*url.URL{{Scheme: "http", Host: "10.0.0.7:9000"}}
	testkit.Equal(t, "backends", c.Proxy.Backends, []backend.Config{{
		Name: "legacy", URLs: []*url.URL{{Scheme: "https", Host: "10.0.0.5:8080"}, {Scheme: "h2c", Host: "10.0.0.6"}},
		Balance: backend.ByClient, MaxInFlight: 32, QueueTimeout: 3 * time.Second, Timeout: 2 * time.Minute,
		HealthCheck: &backend.HealthCheck{Path: "/health", Interval: time.Second, Host: "www.example.com"},
		TLS:         backend.TLS{RootsPEM: testkit.Read(t, testkit.Beside(path, "ca.pem")), ServerName: "app.internal"},
		Host:        "app.internal", HeaderCase: []string{"SOAPAction"},
	}, demo, plain})
	testkit.Equal(t, "routes", p.Routes, []policy.Route{
		{Route: route.Route{Name: "site", Path: "/"}, Backend: "legacy", Rules: p.Rules[:1], Cost: 1},
		{Route: route.Route{Name: "*.example.com/", Host: "*.example.com", Path: "/"}, Backend: "demo", Cost: 1},
		{Route: route.Route{Name: "POST *.example.com/login", Host: "*.example.com", Path: "/login", Methods: []string{"POST"}}, Backend: "legacy", Rules: p.Rules[:2], Cost: 1},
		{Route: route.Route{Name: "api", Host: "api.test", Path: "/v1", StripPrefix: true, APIKey: route.KeyRequired}, Backend: plain.Name, Cost: 1},
		{Route: route.Route{Name: "export", Host: "api.test", Path: "/v1/reports", Query: "export"}, Backend: plain.Name, Cost: 10},
	})
}

func TestDefaults(t *testing.T) {
	path := site(t, oneRoute)
	c := load(t, path)
	p := c.Proxy.Table.Config()
	testkit.Equal(t, "config", []any{c.Server, c.Redis == nil, c.StateFile, c.Admin, c.Log, c.ShutdownTimeout, c.KeysFile},
		[]any{server.Config{Listen: ":8080"}, true, testkit.Beside(path, "sluice.db"), Admin{}, Log{zapcore.InfoLevel, LogAuto}, 25 * time.Second, ""})
	testkit.Equal(t, "proxy", []any{p.Clients, c.Proxy.RateLimitHeaders, c.Proxy.Access},
		[]any{policy.Clients{AddressConfig: identity.AddressConfig{IPHeader: "X-Forwarded-For", IPv6Prefix: 64}}, true, proxy.AccessRefused})
}

func TestRedisDefaultsAreTheLibrarys(t *testing.T) {
	testkit.Equal(t, "redis", *load(t, site(t, oneRoute+"redis: {url: 'redis://cache'}")).Redis, limit.RedisOptions{
		URL: "redis://cache", Mode: limit.Single, Prefix: limit.DefaultPrefix, Timeout: limit.DefaultTimeout, OnFailure: limit.FailLocal,
	})
}

func TestFlagsBeatVariablesWhichBeatTheFile(t *testing.T) {
	path := site(t, oneRoute+"listen: ':1'\nredis: {url: 'redis://file', prefix: p}")
	check := func(o Overrides, want string) {
		t.Helper()
		c, err := Load(path, o)
		testkit.Must(t, err)
		testkit.Equal(t, "settings", c.Server.Listen+" "+c.Redis.URL+" "+c.Redis.Prefix, want)
	}
	check(Overrides{}, ":1 redis://file p")
	t.Setenv("SLUICE_LISTEN", ":2")
	t.Setenv("SLUICE_REDIS_URL", "redis://variable")
	check(Overrides{}, ":2 redis://variable p")
	check(Overrides{":3", "redis://flag"}, ":3 redis://flag p")
	testkit.Write(t, path, oneRoute)
	check(Overrides{}, ":2 redis://variable sluice")
	t.Setenv("SLUICE_LISTEN", "80")
	testkit.Equal(t, "fault", loadErrors(t, path), `SLUICE_LISTEN: "80" is only a port: write "127.0.0.1:80", or ":80" for every interface`)
}

func TestVariablesAreTextNotYAML(t *testing.T) {
	t.Setenv("SLUICE_TEST_TOKEN", "a: [${HOME}")
	c := load(t, site(t, oneRoute+`admin: {token: "<${SLUICE_TEST_TOKEN}> $${KEPT} $5"} # ${UNSET}`))
	testkit.Equal(t, "token", c.Admin.Token, "<a: [${HOME}> ${KEPT} $5")
}

func TestAnchorsMergesAndShadow(t *testing.T) {
	c := load(t, site(t, `
x-slow: &slow {rate: 1/s, burst: 3}
x-fast: &fast {rate: 9/s, per: route}
shadow: true
limits:
  - {<<: [*slow, *fast], name: a, shadow: false}
  - {burst: 7, <<: *slow, name: b}
routes:
  - &site {backend: demo, limits: &both [a, b]}
  - {<<: *site, path: /b, limits: *both}
`))
	testkit.Equal(t, "limits", describe(c.Proxy.Table.Config().Routes[1].Rules), []string{
		"a: 3 at once, then 1 a second; per [route] ignore_cost=false refund_on=[] shadow=true",
		"b: 7 at once, then 1 a second; per [ip] ignore_cost=false refund_on=[] shadow=true",
	})
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for name, text := range testkit.SavedForms(t, "admin:\n  token: größe\n\n"+oneRoute) {
		testkit.Equal(t, name, load(t, site(t, text)).Admin.Token, "größe")
	}
}

func TestQuick(t *testing.T) {
	c, err := Quick(Flags{Backend: "http://127.0.0.1:3000", Rate: "10/s", Burst: 30}, Overrides{Listen: ":81"})
	testkit.Must(t, err)
	route := c.Proxy.Table.Config().Routes[0]
	testkit.Equal(t, "config", []string{c.Server.Listen, route.Backend, route.Rules[0].Limit.Describe()},
		[]string{":81", "http://127.0.0.1:3000", "30 at once, then 10 a second"})
	_, err = Quick(Flags{Backend: "localhost:3000", Rate: "10"}, Overrides{})
	testkit.Equal(t, "faults", fmt.Sprint(err), `--rate: "10" has no period: write 10/s or 10/min
--backend: "localhost:3000" has no scheme: write http://localhost:3000`)
}

func TestStarterConfig(t *testing.T) {
	c := load(t, "../../config.yaml")
	p := c.Proxy.Table.Config()
	testkit.Equal(t, "starter", []any{c.Redis == nil, c.KeysFile, c.Admin, len(c.Warnings), c.Proxy.Backends[0].Demo, len(p.Rules), p.Routes[0].Rules[0].Limit.Describe()},
		[]any{true, "", Admin{Listen: "127.0.0.1:9090"}, 0, true, 1, "5 at once, then 1 a second"})
}
