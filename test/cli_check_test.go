//go:build unix

package test

import (
	"strings"
	"testing"

	"sluice/test/harness"
)

func TestCheckFollowsAKeyInheritedForSomeMethods(t *testing.T) {
	t.Parallel()
	const config = `api_keys: {}
limits: [{name: small, per: api_key, rate: 1/s, burst: 10}]
plans: [{name: free, limits: [small]}]
routes:
  - {path: /, methods: [POST], api_key: required, backend: demo}
  - `
	const neverFits = `config.yaml:6: cost: 50 can never fit the limit "small"`
	for _, c := range []struct{ routes, shows, says string }{
		{"{path: /r, cost: 50, backend: demo}", "API key required for POST; costs 50", "warning: " + neverFits},
		{"{path: /r, methods: [GET, POST], cost: 50, backend: demo}", "API key required for POST; costs 50", "warning: " + neverFits},
		{"{path: /r, methods: [POST], cost: 50, backend: demo}", "", neverFits},
		{"{path: /r, cost: 50, backend: demo}\n  - {path: /r, methods: [POST], backend: demo}", "none of its own; costs 50", ""},
	} {
		r := harness.RunWith(t, harness.Args("check"), harness.File("config.yaml", config+c.routes), harness.File("keys.yaml", "keys: []"))
		if (r.Code == 0) != (c.shows != "") || !strings.Contains(r.Stdout, c.shows) || !strings.Contains(r.Stderr, c.says) || c.says == "" && r.Stderr != "" {
			t.Errorf("%s: got %+v, want %q and %q", c.routes, r, c.shows, c.says)
		}
	}
}
