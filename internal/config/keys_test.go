package config

import (
	"crypto/sha256"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"sluice/proxy"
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

func listIDs(t *testing.T, config string) (ids []string) {
	t.Helper()
	keys, err := ListKeys(config)
	must(t, err)
	for _, key := range keys {
		ids = append(ids, key.ID)
	}
	return ids
}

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
	equal(t, "keys", load(t, config).Table.Config().APIKeys.Keys, []proxy.Key{
		{ID: "acme", Plan: "pro", SHA256: hash("new")},
		{ID: "acme", Plan: "pro", SHA256: hash("007123"), Expires: june},
		{ID: "1e3", Plan: "free", SHA256: hash("from-variable"), Expires: june.Add(12 * time.Hour)},
	})
}

func TestAddKeyMakesAPrivateFileWithoutTheSecret(t *testing.T) {
	config, file := keyedSite(t, "")
	write(t, config, keyedConfig+`admin: {token: "${ONLY_THE_SERVER_HAS_THIS}"}`)
	must(t, os.Remove(file))
	equal(t, "before", listIDs(t, config), nil)
	secret, err := AddKey(config, "acme", "free", time.Date(2030, 1, 2, 0, 0, 0, 0, time.UTC))
	must(t, err)
	equal(t, "form", regexp.MustCompile(`^sluice_[A-Z2-7]{26}$`).MatchString(secret), true)
	equal(t, "file", read(t, file), fmt.Sprintf("keys:\n  - {id: acme, plan: free, sha256: %x, expires: 2030-01-02}\n", hash(secret)))
	info, err := os.Stat(file)
	must(t, err)
	equal(t, "mode", info.Mode(), 0o600)
}

func TestAddKeyKeepsWhatWasWritten(t *testing.T) {
	const a = "{id: a, plan: free, key: a}"
	for before, want := range map[string]string{
		"# none yet":                         "# none yet\nkeys:\n  NEW\n",
		"# top\nkeys: [] # none\n":           "# top\nkeys: # none\n  NEW\n",
		"keys:\r\n- " + a + " # Ann\r\n":     "keys:\r\n- " + a + " # Ann\r\nNEW\r\n",
		"keys:\n\n    -   " + a + "\n# end":  "keys:\n\n    -   " + a + "\n# end\n    NEW\n",
		"keys:\n - " + a + "\nx-note: b\n":   "keys:\n - " + a + "\n NEW\nx-note: b\n",
		`{"keys": [` + a + `]}`:              "keys:\n  - " + a + "\n  NEW\n",
		"keys:\n  -\n    <<: " + a + "\n...": "keys:\n  -\n    <<: " + a + "\n  NEW\n...\n",
	} {
		config, file := keyedSite(t, before)
		secret, err := AddKey(config, "b", "pro", time.Time{})
		must(t, err)
		equal(t, before, read(t, file), strings.Replace(want, "NEW", fmt.Sprintf("- {id: b, plan: pro, sha256: %x}", hash(secret)), 1))
	}
}

func TestKeyCommandsOnFilesAsPeopleSaveThem(t *testing.T) {
	const odd = `Zoë, "${x}": #1`
	for name, text := range savedForms(t, "keys:\n  - id: größe\n    plan: free\n    key: a\n  - {id: b, plan: free, key: b}\n") {
		t.Run(name, func(t *testing.T) {
			config, _ := keyedSite(t, text)
			_, err := AddKey(config, odd, "pro", time.Time{})
			must(t, err)
			_, err = RevokeKeys(config, "b")
			must(t, err)
			equal(t, "ids", listIDs(t, config), []string{"größe", odd})
		})
	}
}

func TestIDsThatMeanSomethingElseInYAMLStayText(t *testing.T) {
	config, _ := keyedSite(t, "keys: []\n")
	ids := []string{"null", "~", "007", "<<", "*a", "!a", "a, b", "a: b", "- a", "'", "🙂", strings.Repeat("long id ", 15) + "x"}
	for _, id := range ids {
		_, err := AddKey(config, id, "free", time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC))
		must(t, err)
	}
	equal(t, "ids", listIDs(t, config), ids)
}

func TestFailedKeyCommandsChangeNothing(t *testing.T) {
	for _, c := range []struct{ keys, id, plan, want string }{
		{"keys: []\n", "a", "fre", `--plan: no plan is named "fre": did you mean "free"?`},
		{"keys: []\n", "a", "", "plan is missing: use one of free, pro"},
		{"keys: []\n", "a\nb", "free", `"a\nb" cannot be an id: use 1 to 128 printable characters`},
		{"keys:\n  - {id: a, plan: gone, key: a}\n", "b", "free", `keys.yaml:2: plan: no plan has this name: use one of free, pro`},
		{"keys:\n  - {id: a,", "b", "free", "from this line on"},
		{"keys:\n  - {id: a, plan: free, key: a, expire: 2030-01-01}\n", "b", "free", `did you mean "expires"?`},
		{"keys: {id: a}\n", "b", "free", "as in - {id: ...}"},
		{"[a, b, c]\n", "b", "free", "start with keys: []"},
	} {
		config, file := keyedSite(t, c.keys)
		if _, err := AddKey(config, c.id, c.plan, time.Time{}); err == nil || !strings.HasSuffix(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
		equal(t, "file", read(t, file), c.keys)
	}
}

func TestRevokeKeys(t *testing.T) {
	config, file := keyedSite(t, `# customers
keys:
  - {id: acme, plan: free, key: a} # old
  # Bob pays yearly
  - {id: bob, plan: gone, key: b} # since May

  - id: acme
    plan: pro
    key: c
# end
`)
	for _, want := range []int{2, 0} {
		done, err := RevokeKeys(config, "acme")
		must(t, err)
		equal(t, "count", done.Removed, want)
		equal(t, "file", read(t, file), "# customers\nkeys:\n  # Bob pays yearly\n  - {id: bob, plan: gone, key: b} # since May\n\n# end\n")
	}
	_, err := RevokeKeys(config, "bob")
	must(t, err)
	equal(t, "keys left", len(load(t, config).Table.Config().APIKeys.Keys), 0)

	const anchored = "keys:\n  - &a {id: a, plan: free, key: a}\n  - {<<: *a, id: b, key: b}\n"
	write(t, file, anchored)
	if _, err := RevokeKeys(config, "a"); err == nil {
		t.Error("an anchor in use was removed")
	}
	equal(t, "file", read(t, file), anchored)
}

func TestConcurrentAddsLoseNoKey(t *testing.T) {
	t.Parallel()
	config, file := keyedSite(t, "")
	must(t, os.Remove(file))
	var adders sync.WaitGroup
	secrets := make([]string, 16)
	for i := range secrets {
		adders.Go(func() {
			var err error
			if secrets[i], err = AddKey(config, fmt.Sprint("id", i), "free", time.Time{}); err != nil {
				t.Error(err)
			}
		})
	}
	adders.Wait()
	keys := load(t, config).Table.Config().APIKeys.Keys
	equal(t, "count", len(keys), len(secrets))
	for i, secret := range secrets {
		if !slices.Contains(keys, proxy.Key{ID: fmt.Sprint("id", i), Plan: "free", SHA256: hash(secret)}) {
			t.Errorf("key %d is lost", i)
		}
	}
}

func BenchmarkLoad100kKeys(b *testing.B) {
	config, _ := keyedSite(b, manyKeys(100_000))
	for b.Loop() {
		load(b, config)
	}
}
