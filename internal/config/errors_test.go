package config

import (
	"errors"
	goflag "flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sluice/test/testkit"
)

var update = goflag.Bool("update", false, "write the messages in testdata/broken again")

func brokenConfigs(t testing.TB) (paths []string) {
	all, err := filepath.Glob("testdata/broken/*.yaml")
	testkit.Must(t, err)
	for _, path := range all {
		if !strings.HasSuffix(path, ".keys.yaml") {
			paths = append(paths, path)
		}
	}
	return paths
}

// loadErrors returns the messages for a config, without its folder.
func loadErrors(t *testing.T, path string) string {
	t.Helper()
	_, err := Load(path, Overrides{})
	if err == nil {
		t.Fatal("the config loads")
	}
	if errors.Is(err, fs.ErrNotExist) {
		t.Error("the error says that the config is missing")
	}
	return strings.ReplaceAll(err.Error(), filepath.Dir(path)+string(filepath.Separator), "")
}

func TestBrokenConfigsGiveTheirMessages(t *testing.T) {
	for _, path := range brokenConfigs(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			got, golden := loadErrors(t, path)+"\n", strings.TrimSuffix(path, ".yaml")+".txt"
			if *update {
				testkit.Write(t, golden, got)
			}
			testkit.Equal(t, "messages", got, testkit.Read(t, golden))
			if strings.Contains(got, "hunter2") {
				t.Errorf("a secret is in the messages:\n%s", got)
			}
		})
	}
}

func TestMissingConfigIsErrNotExist(t *testing.T) {
	if _, err := Load(filepath.Join(t.TempDir(), "config.yaml"), Overrides{}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestOversizedInputIsRefused(t *testing.T) {
	t.Parallel()
	bomb := "x-0: &a0 {level: info}\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("x-%d: &a%[1]d {<<: [%s]}\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	var limits, names string
	for i := range 65 {
		limits += fmt.Sprintf("{name: l%d, rate: 1/s}, ", i)
		names += fmt.Sprintf("l%d, ", i)
	}
	for config, want := range map[string]string{
		bomb + "log: *a11\n" + oneRoute:                                                      "aliases and merges expand too far here: nest fewer of them",
		strings.Repeat("#", maxConfigSize+1):                                                 "it is larger than the limit of 4 MiB",
		"routes: " + strings.Repeat("[", 20_000):                                             "(exceeded max depth of 10000): check the indentation, brackets and quotes from this line on",
		oneRoute + "clients: {block: [" + strings.Repeat("x, ", 150) + "]}":                  "\nand 50 more",
		oneRoute + `shadow: "\e[2J` + strings.Repeat("x", 9999) + `"`:                        `x" is neither true nor false: write one of those`,
		"limits: [" + limits + "]\nroutes: [{backend: demo, limits: [" + names + "]}]":       "at most 64 limits, and this route has 65, counting the largest plan's: remove some",
		oneRoute + "limits: [" + limits + "]\nplans: [{name: p, limits: [" + names + "]}]\n": "at most 64 limits, and this route has 65, counting the largest plan's: remove some",
	} {
		if got := loadErrors(t, site(t, config)); !strings.HasSuffix(got, want) || len(got) > 2*500 || strings.Contains(got, "\x1b") {
			t.Errorf("got %q, want it to end in %q", got, want)
		}
	}
}

func TestWarnings(t *testing.T) {
	t.Chdir(filepath.Dir(site(t, `clients: {trusted_proxies: [0.0.0.0/0]}
api_keys: {}
limits:
  - {name: spare, rate: 1/s}
  - {name: keyed, rate: 1/s, per: api_key}
backends: [{name: idle, urls: [http://app], queue_size: 5, tls: {server_name: app}}]
routes: [{backend: "http://localhost:8080", limits: [keyed]}]
admin: {listen: ":9090"}
`)))
	testkit.Equal(t, "warnings", strings.Join(load(t, "config.yaml").Warnings, "\n"),
		`config.yaml:1: trusted_proxies: 0.0.0.0/0 lets any client choose its own address: list only your proxies
config.yaml:2: api_keys: no route asks for a key: set api_key to required or optional on one
config.yaml:4: name: nothing uses the limit "spare": list it in the limits of a route or plan
config.yaml:6: queue_size: nothing queues without a cap: set max_in_flight
config.yaml:6: tls: is not used, since no URL is https: change the URLs, or remove it
config.yaml:6: name: nothing uses the backend "idle": make it a route's backend
config.yaml:7: limits: "keyed" is per api_key, but this route reads no key and counts it by address: set api_key to required or optional
config.yaml:7: backend: "http://localhost:8080" is Sluice's own address, so requests would loop: change it or listen (":8080")
config.yaml:8: listen: ":9090" is not loopback, so it serves only health checks and metrics: set token for the dashboard and the API`)
}

func TestWarningsOfLimitsThatWouldMissTheirClients(t *testing.T) {
	t.Chdir(filepath.Dir(site(t, `api_keys: {anonymous_plan: visitor}
limits:
  - {name: monthly, algorithm: quota, rate: 10/month}
  - {name: resized, rate: 1/s}
  - {name: guard, rate: 1/s}
  - {name: meant, algorithm: quota, rate: 10/day, per: ip}
  - {name: trial, algorithm: quota, rate: 10/day}
plans:
  - {name: visitor, limits: [trial]}
  - {name: free, limits: [monthly, guard, meant]}
  - {name: pro, limits: [monthly, {name: resized, rate: 9/s}]}
routes: [{backend: demo, api_key: optional, methods: [psot, PROPFIND]}]
`)))
	testkit.Equal(t, "warnings", strings.Join(load(t, "config.yaml").Warnings, "\n"),
		`config.yaml:3: name: "monthly" is in a plan but counts each address, not each key: add per: api_key, or per: ip if that is meant
config.yaml:4: name: "resized" is in a plan but counts each address, not each key: add per: api_key, or per: ip if that is meant
config.yaml:12: methods: "PSOT" is not a usual method, so the route may never match: check its spelling, or leave methods out for all`)
}

// FuzzLoad holds that any text gives a config or faults that name their file.
func FuzzLoad(f *testing.F) {
	for _, path := range append(brokenConfigs(f), "testdata/full.yaml", "../../config.yaml") {
		f.Add(testkit.Read(f, path))
	}
	path := site(f, "")
	f.Fuzz(func(t *testing.T, text string) {
		testkit.Must(t, os.WriteFile(path, []byte(text), 0o644))
		_, err := Load(path, Overrides{})
		if err == nil {
			return
		}
		for line := range strings.Lines(err.Error()) {
			if !strings.Contains(line, string(filepath.Separator)) && !strings.HasPrefix(line, "and ") {
				t.Errorf("a fault has no file: %s", line)
			}
		}
	})
}
