//go:build unix

package test

import (
	"strings"
	"testing"

	"sluice/test/harness"
	"sluice/test/redistest"
)

// commandsIn returns a function that runs a command in a folder with the config, and no server.
func commandsIn(t *testing.T, config, keys string) func(stdin string, args ...string) harness.Result {
	dir := t.TempDir()
	harness.WriteFile(t, dir+"/config.yaml", config)
	if keys != "" {
		harness.WriteFile(t, dir+"/keys.yaml", keys)
	}
	return func(stdin string, args ...string) harness.Result {
		t.Helper()
		return harness.RunWith(t, harness.Dir(dir), harness.Stdin(stdin), harness.Args(args...))
	}
}

func TestCustomerCommandsNeedNoServer(t *testing.T) {
	t.Parallel()
	harness.EachStore(t, func(t *testing.T, store string) {
		run := commandsIn(t, paidConfig(store), "")
		expectCommand(t, run("", "keys", "add", "beta", "--plan", "free"), 0, "sluice_")
		expectCommand(t, run("", "keys", "add", "beta", "--plan", "pro"), 1, `sluice customers set "beta" --plan "pro"`)
		expectCommand(t, run("", "customers", "set", "beta", "--plan", "pro", "--limit", "key-rate=2/s,burst=9", "--limit", "monthly=7/month"), 0, "key-rate=2/s,burst=9")
		expectCommand(t, run("", "customers", "set", "beta", "--limit", "monthly=", "--suspended", "unpaid"), 0)
		expectCommand(t, run("", "keys", "add", "beta", "--expires", "2999-01-01"), 0)
		expectCommand(t, run("", "keys", "list"), 0, "beta  pro   never", "beta  pro   2999-01-01")
		expectCommand(t, run("", "keys", "revoke", "beta"), 0, "Revoked 2 keys of beta.")
		expectCommand(t, run("", "customers", "show", "beta", "--json"), 0,
			`{"id":"beta","plan":"pro","limits":[{"name":"key-rate","rate":"2/s","burst":9}],"suspended":"unpaid","keys":[]}`)
		expectCommand(t, run("", "customers", "list"), 0, "beta  pro   0     key-rate")
	})
}

func TestCheckWarnsOfAnIDWithTwoPlans(t *testing.T) {
	t.Parallel()
	run := commandsIn(t, paidConfig(""), "keys:\n  - {id: beta, plan: free, key: a}\n  - {id: beta, plan: pro, key: b}\n")
	expectParts(t, run("", "check").Stderr, "warning: keys.yaml:2: plan: this id has another plan on line 3")
	expectCommand(t, run("", "explain", "GET", "/", "-H", "X-API-Key: a"), 0, "free")
}

func TestExportAndImportLoseNothingBetweenStores(t *testing.T) {
	t.Parallel()
	file := commandsIn(t, paidConfig(""), `
keys:
  - {id: mixed, plan: free, key: a, expires: 2999-01-01T12:00:00.5+02:00}
  - {id: mixed, plan: pro, key: b}
  - {id: '=1+1 $${x} ü', key: c}
customers:
  - {id: '=1+1 $${x} ü', plan: pro, period_start: 2024-02-29, suspended: "late: <b>", limits: [{name: key-rate, initial: 0, max_wait: 2s}]}
  - {id: "007", plan: free, suspended: false}
`)
	redis := commandsIn(t, paidConfig(harness.RedisYAML("single", redistest.Start(t).URL())), "")
	second := commandsIn(t, paidConfig(""), "keys: [{id: stale, plan: free, key: a}]")

	exported := file("", "customers", "export").Stdout
	expectParts(t, exported, `{"id":"007","plan":"free"}`, `"expires":"2999-01-01T10:00:00.5Z","plan":"free"`, `"initial":0`, "=1+1 ${x} ü", "2024-02-29", "late: <b>")
	expectCommand(t, redis(exported+`{"id": "x", "plan": "gold"}`, "customers", "import"), 1, "standard input:4: plan: no plan")
	expectCommand(t, redis(exported, "customers", "import"), 0, "3 added")
	back := redis("", "customers", "export").Stdout
	expectCommand(t, second(back, "customers", "import"), 1, `already belongs to "stale"`)
	expectCommand(t, second("", "customers", "import", "--replace"), 1, "no customers in it")
	expectCommand(t, second("\uFEFF"+strings.ReplaceAll(back, "\n", "\r\n"), "customers", "import", "--replace"), 0, "3 added", "Deleted 1")
	if got := second("", "customers", "export").Stdout; got != exported {
		t.Errorf("got\n%s\nwant\n%s", got, exported)
	}
}
