package keysfile

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestAddKeyMakesAPrivateFileWithoutTheSecret(t *testing.T) {
	file := keysFile(t, "")
	must(t, os.Remove(file.Path))
	equal(t, "before", listIDs(t, file), nil)
	secret, err := addKey(file, "acme", "free", time.Date(2030, 1, 2, 0, 0, 0, 0, time.UTC))
	must(t, err)
	equal(t, "form", regexp.MustCompile(`^sluice_[A-Z2-7]{26}$`).MatchString(secret), true)
	equal(t, "file", read(t, file.Path), fmt.Sprintf("keys:\n  - {id: acme, plan: free, sha256: %x, expires: 2030-01-02}\n", hash(secret)))
	info, err := os.Stat(file.Path)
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
		file := keysFile(t, before)
		secret, err := addKey(file, "b", "pro", time.Time{})
		must(t, err)
		equal(t, before, read(t, file.Path), strings.Replace(want, "NEW", fmt.Sprintf("- {id: b, plan: pro, sha256: %x}", hash(secret)), 1))
	}
}

func TestKeyCommandsOnFilesAsPeopleSaveThem(t *testing.T) {
	const odd = `Zoë, "${x}": #1`
	for name, text := range savedForms(t, "keys:\n  - id: größe\n    plan: free\n    key: a\n  - {id: b, plan: free, key: b}\n") {
		t.Run(name, func(t *testing.T) {
			file := keysFile(t, text)
			_, err := addKey(file, odd, "pro", time.Time{})
			must(t, err)
			_, err = file.RevokeKeys(t.Context(), "b")
			must(t, err)
			equal(t, "ids", listIDs(t, file), []string{"größe", odd})
		})
	}
}

func TestIDsThatMeanSomethingElseInYAMLStayText(t *testing.T) {
	file := keysFile(t, "keys: []\n")
	ids := []string{"null", "~", "007", "<<", "*a", "!a", "a, b", "a: b", "- a", "'", "🙂", strings.Repeat("long id ", 15) + "x"}
	for _, id := range ids {
		_, err := addKey(file, id, "free", time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC))
		must(t, err)
	}
	equal(t, "ids", listIDs(t, file), ids)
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
		file := keysFile(t, c.keys)
		if _, err := addKey(file, c.id, c.plan, time.Time{}); err == nil || !strings.HasSuffix(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
		equal(t, "file", read(t, file.Path), c.keys)
	}
}

func TestRevokeKeys(t *testing.T) {
	file := keysFile(t, `# customers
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
		done, err := file.RevokeKeys(t.Context(), "acme")
		must(t, err)
		equal(t, "count", done.Removed, want)
		equal(t, "file", read(t, file.Path), "# customers\nkeys:\n  # Bob pays yearly\n  - {id: bob, plan: gone, key: b} # since May\n\n# end\n")
	}
	_, err := file.RevokeKeys(t.Context(), "bob")
	must(t, err)
	equal(t, "keys left", len(parse(t, file).CustomersByPlan()), 0)

	const anchored = "keys:\n  - &a {id: a, plan: free, key: a}\n  - {<<: *a, id: b, key: b}\n"
	write(t, file.Path, anchored)
	if _, err := file.RevokeKeys(t.Context(), "a"); err == nil {
		t.Error("an anchor in use was removed")
	}
	equal(t, "file", read(t, file.Path), anchored)
}

func TestConcurrentAddsLoseNoKey(t *testing.T) {
	t.Parallel()
	file := keysFile(t, "")
	must(t, os.Remove(file.Path))
	var adders sync.WaitGroup
	secrets := make([]string, 16)
	for i := range secrets {
		adders.Go(func() {
			var err error
			if secrets[i], err = addKey(file, fmt.Sprint("id", i), "free", time.Time{}); err != nil {
				t.Error(err)
			}
		})
	}
	adders.Wait()
	keys := parse(t, file)
	equal(t, "count", keys.KeysByPlan()["free"], len(secrets))
	for i, secret := range secrets {
		if keys.Holder(hash(secret)) != fmt.Sprint("id", i) {
			t.Errorf("key %d is lost", i)
		}
	}
}
