package test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sluice/test/harness"
)

// expectCommand checks the exit code, and that each text is on standard output
// after a success and on standard error after a failure.
func expectCommand(t *testing.T, result harness.Result, code int, texts ...string) {
	t.Helper()
	if result.Code != code {
		t.Fatalf("exit code %d, want %d:\n%s%s", result.Code, code, result.Stdout, result.Stderr)
	}
	output := result.Stdout
	if code != 0 {
		output = result.Stderr
	}
	for _, text := range texts {
		if !strings.Contains(output, text) {
			t.Errorf("%q is missing from:\n%s", text, output)
		}
	}
}

func runWithConfig(t *testing.T, config string, args ...string) harness.Result {
	t.Helper()
	return harness.RunWith(t, harness.File("config.yaml", config), harness.Args(args...))
}

func contentOf(t *testing.T, dir, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestVersionAndCompletion(t *testing.T) {
	t.Parallel()
	version := harness.Run(t, "", "version")
	if !regexp.MustCompile(`^sluice \S+ go\S+ \w+/\w+\n$`).MatchString(version.Stdout) || harness.Run(t, "", "--version") != version {
		t.Errorf("version printed %+v, or --version something else", version)
	}
	expectCommand(t, harness.Run(t, "", "completion", "bash"), 0, "__start_sluice")
}

func TestManualListsEveryCommand(t *testing.T) {
	t.Parallel()
	manual := contentOf(t, harness.Root(), "docs/commands.md")
	commands := regexp.MustCompile(`(?m)^  ([a-z]+)  +[A-Z]`).FindAllStringSubmatch(harness.Run(t, "", "--help").Stdout, -1)
	if len(commands) == 0 {
		t.Fatal("--help lists no command")
	}
	for _, command := range commands {
		if !strings.Contains(manual, "`sluice "+command[1]) {
			t.Errorf("docs/commands.md does not mention %s", command[1])
		}
	}
}

func TestCommandLineMistakesSayWhatToDo(t *testing.T) {
	t.Parallel()
	for args, says := range map[string]string{
		"":                                    "sluice init",
		"check --config other.yaml":           "no config file at other.yaml",
		"chek":                                "Did you mean this?\n\tcheck",
		"--bakend demo":                       "sluice --help",
		"keys add":                            "sluice keys add ID --plan PLAN",
		"keys remove":                         `unknown command "remove"`,
		"keys add a --expires 2001-01-01":     "in the past",
		"explain /":                           "sluice explain METHOD URL",
		"explain / GET":                       "the method comes first",
		"explain GET /100%":                   "400",
		"explain GET / --ip 1.2.3":            `--ip "1.2.3"`,
		"explain GET / -H oops":               "'Name: value'",
		"--rate 1/s":                          "go with --backend",
		"--backend demo":                      "--rate 10/s",
		"--backend demo --rate 60":            "60/s",
		"--backend demo --rate 1/s --burst 0": "at least 1",
		"--backend demo --rate 1/s -c a.yaml": "without a config file",
		"--backend localhost:3000 --rate 1/s": "http://localhost:3000",
	} {
		t.Run(args, func(t *testing.T) {
			expectCommand(t, harness.Run(t, "", strings.Fields(args)...), 1, says)
		})
	}
}

func TestInitWritesTheStarterAndNeverOverwrites(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	expectCommand(t, harness.Run(t, dir, "init", "--config", "my.yaml"), 0, "sluice --config my.yaml")
	if contentOf(t, dir, "my.yaml") != contentOf(t, harness.Root(), "config.yaml") {
		t.Error("it is not the starter config")
	}
	expectCommand(t, harness.RunWith(t, harness.Dir(dir), harness.File("config.yaml", "mine"), harness.Args("init")), 1, "already exists")
	if contentOf(t, dir, "config.yaml") != "mine" {
		t.Error("it overwrote a file")
	}
}

const shopConfig = `
redis: {url: "redis://:hunter2@127.0.0.1:1"}
clients: {trusted_proxies: [10.0.0.0/8], exempt: [192.0.2.9], block: [192.0.2.66]}
api_keys: {file: keys.yaml, anonymous_plan: visitor}
limits:
  - {name: per-ip, rate: 10/s, burst: 600}
  - {name: login, algorithm: sliding_window, rate: 5/15m, refund_on: [302, 5xx]}
  - {name: key-rate, per: [api_key, route], rate: 2/s, ignore_cost: true, shadow: true}
  - {name: monthly, per: api_key, algorithm: quota, rate: 100/month}
plans:
  - {name: visitor, limits: [per-ip]}
  - {name: pro, limits: [key-rate, {name: monthly, rate: 500/month}]}
backends: [{name: app, urls: ["http://127.0.0.1:1"], max_in_flight: 32}]
routes:
  - {name: login, path: /login, methods: [POST], backend: app, limits: [per-ip, login]}
  - {name: api, path: /v1, strip_prefix: true, backend: app, api_key: required}
  - {name: export, path: /v1/reports, query: export, backend: "http://127.0.0.1:2", cost: 10}
`

func runInShop(t *testing.T, args ...string) harness.Result {
	t.Helper()
	return harness.RunWith(t, harness.File("config.yaml", shopConfig),
		harness.File("keys.yaml", "keys: [{id: acme, plan: pro, key: acme-secret}]"), harness.Args(args...))
}

func TestCheckSaysWhatTheConfigDoes(t *testing.T) {
	t.Parallel()
	const want = `ROUTE   MATCHES             BACKEND                LIMITS
login   POST /login         app                    per-ip, login
api     /v1                 app (prefix stripped)  none of its own; API key required
export  /v1/reports?export  http://127.0.0.1:2     none of its own; API key required; costs 10

LIMIT     PER              ALLOWS
per-ip    ip               600 at once, then 10 a second
login     ip               at most 5 in any 15 minutes; refunds on 302, 500-599
key-rate  api_key + route  2 at once, then 2 a second; ignores cost; shadow: never refuses
monthly   api_key          100 each calendar month (UTC)

CLIENTS  ARE THOSE WITH
blocked  ip 192.0.2.66
exempt   ip 192.0.2.9

PLAN     HELD BY                          LIMITS
visitor  0 keys and requests without one  per-ip: 600 at once, then 10 a second
pro      1 key                            key-rate: 2 at once, then 2 a second
                                          monthly: 500 each calendar month (UTC)

BACKEND  IS
app      http://127.0.0.1:1; 32 at a time, and 1000 more may wait up to 10s

The config is valid: 3 routes and 4 limits on :8080, counted in Redis.
`
	if got := runInShop(t, "check"); got != (harness.Result{Stdout: want}) {
		t.Errorf("exit code %d:\n%s%s\nwant:\n%s", got.Code, got.Stdout, got.Stderr, want)
	}
}

func TestCheckReportsEveryErrorAndWarnsWithoutFailing(t *testing.T) {
	t.Parallel()
	const bad = "limits:\n  - {name: a, rate: 60}\nroutes:\n  - {backend: demo, limts: [a]}\n"
	expectCommand(t, runWithConfig(t, bad, "check"), 1, "config.yaml:2", "60/s", "config.yaml:4", "limits")

	const hiding = `limits: [{name: a, rate: 1/s}]
routes: [{name: login, path: /login, backend: demo, limits: [a]}, {host: example.com, backend: demo}]`
	if got := runWithConfig(t, hiding, "check"); got.Code != 0 || !strings.HasPrefix(got.Stderr, "warning: config.yaml:2") {
		t.Errorf("got %+v, want a warning and exit code 0", got)
	}
}

func TestExplainShowsRouteClientAndLimits(t *testing.T) {
	t.Parallel()
	const want = `Result:   forwarded, if its limits admit it
Route:    export (/v1/reports?export)
Backend:  http://127.0.0.1:2
Client:   2001:db8::/64, behind the trusted proxy 10.1.1.1
API key:  acme
Plan:     pro

LIMIT     BUCKET          COST  ALLOWS
key-rate  acme on export  1     2 at once, then 2 a second; ignores cost; shadow: never refuses
monthly   acme            10    500 each calendar month (UTC)
`
	got := runInShop(t, "explain", "get", "https://example.com/v1/reports?export#top", "--ip", "10.1.1.1",
		"-H", "X-Forwarded-For: 198.51.100.7, 2001:db8::1", "-H", "authorization: Bearer acme-secret")
	if got != (harness.Result{Stdout: want}) {
		t.Errorf("exit code %d:\n%s%s\nwant:\n%s", got.Code, got.Stdout, got.Stderr, want)
	}
	for args, says := range map[string]string{
		"POST //LOGIN":                "login (POST /login)",
		"GET /login":                  "404",
		"GET example.com/v1":          "401",
		"GET /v1/../login":            "400",
		"POST /login --ip 192.0.2.66": "403",
		"POST /login --ip 192.0.2.9":  "exempt from all limits\nQueue:    takes turns in the network 192.0.0.0/16, with priority\nLimits:   none",
	} {
		expectCommand(t, runInShop(t, strings.Fields("explain "+args)...), 0, says)
	}
}

func TestKeysAreAddedListedAndRevokedWhileServing(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, `
api_keys: {file: keys.yaml}
limits: [{name: daily, per: api_key, rate: 2/day}]
plans: [{name: free, limits: [daily]}]
routes: [{backend: demo, api_key: required}]`, harness.File("keys.yaml", "# customers\nkeys: []\n"))
	keys := func(args string) harness.Result { return harness.Run(t, s.Dir, strings.Fields("keys "+args)...) }
	edit := func(args string) (result harness.Result) {
		s.AwaitReload(func() { result = keys(args); expectCommand(t, result, 0) })
		return result
	}
	first, second := edit("add acme --plan free").Stdout, edit("add acme --plan free --expires 2999-01-01").Stdout
	if !regexp.MustCompile(`^\S{26,}\n$`).MatchString(first) {
		t.Fatalf("add printed %q, want a key alone", first)
	}
	file, secret := contentOf(t, s.Dir, "keys.yaml"), strings.TrimSpace(first)
	if strings.Contains(file, secret) || !strings.Contains(file, fmt.Sprintf("%x", sha256.Sum256([]byte(secret)))) || !strings.Contains(file, "# customers") {
		t.Errorf("the file should have its comment and the hash, and not the key:\n%s", file)
	}
	expectCommand(t, keys("list"), 0, "ID    PLAN  EXPIRES\nacme  free  never\nacme  free  2999-01-01T00:00:00Z\n")
	expectCommand(t, keys("add zeta --plan fre"), 1, "free")
	expectCommand(t, keys("add zeta --plan free --expires 30d"), 1, "--expires is not a date: write 2027-06-01")
	expectCommand(t, keys("revoke zeta"), 1, "no key has that id")

	statuses := func(keys ...string) (got []int) {
		for _, key := range keys {
			got = append(got, s.Get("/", "X-API-Key: "+key).Status)
		}
		return got
	}
	if got := fmt.Sprint(statuses(first, second, first)); got != "[200 200 429]" {
		t.Errorf("two keys of one id got %s, want one bucket of 2", got)
	}
	expectCommand(t, edit("revoke acme"), 0, "Revoked 2 keys of acme.")
	if got := fmt.Sprint(statuses(first, second)); got != "[401 401]" {
		t.Errorf("revoked keys got %s", got)
	}
}

func TestRevokeWarnsWhenAFaultKeepsItFromTakingEffect(t *testing.T) {
	t.Parallel()
	result := harness.RunWith(t, harness.Args("keys", "revoke", "acme"),
		harness.File("config.yaml", "api_keys: {}\nroutes: [{backend: demo, api_key: required}]"),
		harness.File("keys.yaml", "keys:\n  - {id: acme, key: a}\n  - {id: bob, key: b, expires: soon}\n"))
	expectCommand(t, result, 0, "Revoked 1 key of acme.")
	if !strings.Contains(result.Stderr, "keeps its old keys") || !strings.Contains(result.Stderr, "keys.yaml:2: expires") {
		t.Errorf("standard error has no warning:\n%s", result.Stderr)
	}
}
