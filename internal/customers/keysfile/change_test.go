package keysfile

import (
	"strings"
	"testing"
	"time"

	"sluice/internal/config/files"
	"sluice/internal/customers"
	"sluice/proxy/identity"
)

func TestChangesKeepCommentsAndVariables(t *testing.T) {
	const before = `# top
keys:
  # Ann's
  - {id: acme, plan: free, key: "${UNSET_KEY}"} # since May
  - id: acme
    plan: free # agreed by phone
    key: b
  - {id: bolt, key: c}

# terms
customers:
  - id: bolt
    plan: free # trial
    suspended: late
`
	for name, c := range map[string]struct {
		id    string
		patch customers.Patch
		edits []string
	}{
		"a plan in the keys":  {"acme", customers.Patch{Plan: new("pro")}, []string{"plan: free, key", "plan: pro, key", "free # agreed", "pro # agreed"}},
		"a plan in the entry": {"bolt", customers.Patch{Plan: new("pro"), Suspended: new("")}, []string{"free # trial\n    suspended: late", "pro # trial"}},
		"a new entry":         {"acme", customers.Patch{PeriodStart: new("2026-01-31")}, []string{"late\n", "late\n  - {id: acme, period_start: 2026-01-31}\n"}},
		"a new customer":      {"no", customers.Patch{Plan: new("pro")}, []string{"late\n", "late\n  - {id: no, plan: pro}\n"}},
	} {
		for _, newline := range []string{"\n", "\r\n"} {
			file := keysFile(t, strings.ReplaceAll(before, "\n", newline))
			must(t, file.Update(t.Context(), c.id, func(r *customers.Record) (*customers.Record, error) { return c.patch.Apply(plans, c.id, r) }))
			equal(t, name, read(t, file.Path), strings.ReplaceAll(strings.NewReplacer(c.edits...).Replace(before), "\n", newline))
		}
	}
}

func TestEitherListIsAddedWhereItIsMissing(t *testing.T) {
	for _, before := range []string{"", "keys: []", "customers: []\n...\n", "customers:\n- {id: a, plan: pro}\nx-note: b", "keys:\n- {id: a, plan: pro, key: a}\n- {id: b, plan: pro, key: b}", `{"customers": []}`} {
		file := keysFile(t, before)
		want := &customers.Record{ID: "new", Plan: "free", Suspended: "late", Keys: []customers.Key{{SHA256: hash("k")}}}
		must(t, file.Update(t.Context(), "new", func(*customers.Record) (*customers.Record, error) { return want.Clone(), nil }))
		got, err := file.Get(t.Context(), "new")
		must(t, err)
		equal(t, before, got, want)
	}
}

func TestAChangeThatAnAnchorWouldSpreadIsRefused(t *testing.T) {
	const anchored = "keys:\n  - &a {id: a, plan: free, key: a}\n  - {<<: *a, id: b, key: b}\n"
	file := keysFile(t, anchored)
	upgrade := func(id string) error {
		return file.Update(t.Context(), id, func(r *customers.Record) (*customers.Record, error) {
			return customers.Patch{Plan: new("pro")}.Apply(plans, id, r)
		})
	}
	if err := upgrade("a"); err == nil || read(t, file.Path) != anchored {
		t.Errorf("%v: %s", err, read(t, file.Path))
	}
	must(t, upgrade("b"))
	equal(t, "file", read(t, file.Path), strings.Replace(anchored, "key: b", "key: b, plan: pro", 1))
}

func TestASlowReloadBringsBackNoDeletedCustomer(t *testing.T) {
	file := keysFile(t, "keys: [{id: a, plan: free, key: a}]")
	var live Live
	var store identity.KeyStore
	parsed := file.Parse(files.Read(file.Path, MaxFileSize), nil)
	reload := func() {
		must(t, live.Adopt(file, parsed, func(s identity.KeyStore) error { store = s; return nil }))
	}
	reload()
	must(t, live.Update(t.Context(), "a", customers.Delete))
	reload()
	_, found := store.Find("a", time.Now())
	equal(t, "found", found, false)
}
