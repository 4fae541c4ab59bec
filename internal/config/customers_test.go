package config

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	"sluice/internal/customers"
	"sluice/proxy/identity"
)

const keyedConfig = "api_keys: {}\nplans: [{name: free}, {name: pro}]\nroutes: [{backend: demo, api_key: required}]\n"

// keyedSite returns the paths of a config and of its keys.
func keyedSite(t testing.TB, keys string) (config, file string) {
	config = site(t, keyedConfig)
	file = beside(config, "keys.yaml")
	write(t, file, keys)
	return config, file
}

func hash(secret string) [sha256.Size]byte { return sha256.Sum256([]byte(secret)) }

func TestKeysHashedPlainRotatedAndExpiring(t *testing.T) {
	t.Setenv("SLUICE_TEST_KEY", "from-variable")
	config, _ := keyedSite(t, fmt.Sprintf(`keys:
  - {id: acme, plan: pro, sha256: %X}
  - {id: acme, plan: pro, key: 007123, expires: 2027-06-01}
  - id: 1e3
    plan: free
    key: ${SLUICE_TEST_KEY}
    expires: 2027-06-01T12:00:00Z
`, hash("new")))
	june := time.Date(2027, 6, 1, 0, 0, 0, 0, time.UTC)
	equal(t, "keys", load(t, config).keys.Keys, []identity.Key{
		{ID: "acme", Plan: "pro", SHA256: hash("new")},
		{ID: "acme", Plan: "pro", SHA256: hash("007123"), Expires: june},
		{ID: "1e3", Plan: "free", SHA256: hash("from-variable"), Expires: june.Add(12 * time.Hour)},
	})
}

func TestLoadKeysFileNeedsNoOtherSetting(t *testing.T) {
	config, path := keyedSite(t, "")
	write(t, config, keyedConfig+`admin: {token: "${ONLY_THE_SERVER_HAS_THIS}"}`)
	file, err := LoadKeysFile(config)
	must(t, err)
	equal(t, "file", file, customers.File{Path: path, Plans: customers.NewPlans([]string{"free", "pro"}, false)})
}

func TestAReloadParsesOnlyWhatChanged(t *testing.T) {
	keys := manyKeys(10_000)
	config, file := keyedSite(t, keys)
	running := load(t, config)
	first := testing.AllocsPerRun(1, func() { load(t, config) })
	for name, c := range map[string]struct {
		config, keys, fault string
		want                int
		parses              float64
	}{
		"a key removed":     {keyedConfig, strings.Replace(keys, "  - {id: customer-7,", "#", 1), "", 9_999, 0},
		"a plan added":      {strings.Replace(keyedConfig, "[", "[{name: new}, ", 1), keys, "", 10_000, 0},
		"both files broken": {keyedConfig + "x: 1", keys + "  - {id: z, plan: fre, key: z}\n", "keys.yaml:10002: plan: no plan is named", 10_000, 1},
		"a key repeated":    {keyedConfig, keys + strings.Split(keys, "\n")[1], "keys.yaml:10002: keys: this key is also on line 2", 10_000, 1},
	} {
		write(t, config, c.config)
		write(t, file, c.keys)
		var w reloadState
		var last reload
		cost := testing.AllocsPerRun(1, func() {
			w = reloadState{current: running, to: recorder(func(r reload) { last = r })}
			w.reload(running.files.Reread())
		})
		equal(t, name, len(w.current.keys.Keys), c.want)
		if (last.err == nil) != (c.fault == "") || !strings.Contains(fmt.Sprint(last.err), c.fault) || cost > (c.parses+0.5)*first {
			t.Errorf("%s: %v, at the cost of %.2f parses", name, last.err, cost/first)
		}
	}
}

func manyKeys(n int) string {
	text := []byte("keys:\n")
	for i := range n {
		text = fmt.Appendf(text, "  - {id: customer-%d, plan: free, sha256: %x}\n", i, hash(fmt.Sprint(i)))
	}
	return string(text)
}

func BenchmarkLoad100kKeys(b *testing.B) {
	config, _ := keyedSite(b, manyKeys(100_000))
	for b.Loop() {
		load(b, config)
	}
}

func BenchmarkReload100kKeys(b *testing.B) {
	keys := manyKeys(100_000)
	config, file := keyedSite(b, keys)
	running := load(b, config)
	write(b, file, keys+"  - {id: new, plan: free, key: new}\n")
	for b.Loop() {
		w := reloadState{current: running, to: recorder(func(r reload) { must(b, r.err) })}
		w.reload(running.files.Reread())
	}
}
