package config

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	"sluice/internal/customers"
	"sluice/test/testkit"
)

const keyedConfig = "api_keys: {}\nplans: [{name: free}, {name: pro}]\nroutes: [{backend: demo, api_key: required}]\n"

// keyedSite returns the paths of a config and of its keys.
func keyedSite(t testing.TB, keys string) (config, file string) {
	config = site(t, keyedConfig)
	file = testkit.Beside(config, "keys.yaml")
	testkit.Write(t, file, keys)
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
	testkit.Equal(t, "customers", recordsOf(t, load(t, config)), []customers.Record{
		{ID: "1e3", Plan: "free", Keys: []customers.Key{{SHA256: hash("from-variable"), Expires: june.Add(12 * time.Hour)}}},
		{ID: "acme", Plan: "pro", Keys: []customers.Key{{SHA256: hash("new")}, {SHA256: hash("007123"), Expires: june}}},
	})
}

func recordsOf(t testing.TB, c *Config) (records []customers.Record) {
	for record, err := range c.keys.Index.Sorted("") {
		testkit.Must(t, err)
		records = append(records, *record)
	}
	return records
}

func TestLoadCustomersNeedsNoOtherSetting(t *testing.T) {
	config, path := keyedSite(t, "")
	testkit.Write(t, config, keyedConfig+`admin: {token: "${ONLY_THE_SERVER_HAS_THIS}"}`+"\n"+`redis: {url: "${NOR_THIS}"}`)
	c, _, err := LoadCustomers(config)
	testkit.Must(t, err)
	testkit.Equal(t, "file and plans", []any{c.KeysFile, c.Plans.Names}, []any{path, []string{"free", "pro"}})

	testkit.Write(t, config, strings.Replace(testkit.Read(t, config), "api_keys: {}", "api_keys: {store: redis}", 1))
	if _, _, err := LoadCustomers(config); err == nil || !strings.Contains(err.Error(), "NOR_THIS is not set") {
		t.Errorf("without Redis's URL: %v", err)
	}
}

func TestAReloadParsesTheKeysAtMostOnce(t *testing.T) {
	keys := manyKeys(2000)
	config, file := keyedSite(t, keys)
	running := load(t, config)
	first := testing.AllocsPerRun(1, func() { load(t, config) })
	for name, c := range map[string]struct {
		config, keys, fault string
		parses              float64
	}{
		"a setting changed": {keyedConfig + "shadow: true", keys, "", 0},
		"both files broken": {keyedConfig + "x: 1", keys + "  - {id: z, plan: fre, key: z}\n", "keys.yaml:2002: plan: no plan is named", 1},
		"a key repeated":    {keyedConfig, keys + strings.Split(keys, "\n")[1], "keys.yaml:2002: keys: this key is also on line 2", 1},
	} {
		testkit.Write(t, config, c.config)
		testkit.Write(t, file, c.keys)
		var w reloadState
		var last reload
		cost := testing.AllocsPerRun(1, func() {
			w = reloadState{current: running, to: recorder(func(r reload) { last = r })}
			w.reload(running.files.Reread())
		})
		testkit.Equal(t, name, w.current.keys.Index.KeysByPlan()["free"], 2000)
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
