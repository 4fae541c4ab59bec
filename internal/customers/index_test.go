package customers

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"sluice/proxy/identity"
)

func TestIndexAgreesWithAMap(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	rapid.Check(t, func(t *rapid.T) {
		x, model, secrets := NewIndex(), map[string]*Record{}, map[string]string{}
		for n := range rapid.IntRange(1, 60).Draw(t, "changes") {
			id := rapid.StringMatching(`[aB]{1,3}( !)?`).Draw(t, "id")
			if rapid.IntRange(0, 4).Draw(t, "delete") == 0 {
				_, _ = x.Set(id, "")
				delete(model, id)
				continue
			}
			// Long records fill blocks, so that lines are moved.
			r := &Record{ID: id, Plan: "free", Suspended: strings.Repeat("x", rapid.SampledFrom([]int{0, 40_000}).Draw(t, "size"))}
			for k := range rapid.IntRange(0, 3).Draw(t, "keys") {
				secret := fmt.Sprint(n, "-", k)
				secrets[secret] = id
				r.Keys = append(r.Keys, Key{identity.Digest(secret), []time.Time{{}, now, now.Add(time.Microsecond)}[k], []string{"", "", "old plan"}[k]})
			}
			x.Add(r)
			model[id] = r
		}
		for secret, id := range secrets {
			held := model[id] != nil && slices.ContainsFunc(model[id].Keys, func(k Key) bool { return k.SHA256 == identity.Digest(secret) })
			c, found := x.Find(secret, now)
			if found != (held && !strings.HasSuffix(secret, "-1")) || found && (string(c.ID) != id || (c.Plan == "old plan") != strings.HasSuffix(secret, "-2")) {
				t.Fatalf("the key %s of %q gives %q on %q, %v", secret, id, c.ID, c.Plan, found)
			}
		}
		var listed []string
		for after, more := "", true; more; {
			page, _ := x.Page("", after, 2)
			for _, r := range page.Records {
				if listed, after = append(listed, r.ID), r.ID; !reflect.DeepEqual(r, model[r.ID]) {
					t.Fatalf("%q differs", r.ID)
				}
			}
			more = page.More
		}
		if want := slices.Sorted(maps.Keys(model)); !slices.Equal(listed, want) || x.CustomersByPlan()["free"] != len(want) {
			t.Fatalf("listed %q and counted %v, want %q", listed, x.CustomersByPlan(), want)
		}
	})
}

func TestReplacedRecordsFreeTheirMemory(t *testing.T) {
	x := NewIndex()
	for n := range 20_000 {
		x.Add(&Record{ID: "busy", Suspended: strings.Repeat("x", 500)})
		if n%100 == 0 {
			x.Add(&Record{ID: fmt.Sprint(n)}) // each block gets a line that stays
		}
	}
	if held := len(slices.DeleteFunc(x.lines.blocks, func(b *block) bool { return b == nil })); held > 2 {
		t.Errorf("%d blocks are held", held)
	}
}

func manyCustomers(n int) (x *Index, secrets []string) {
	x = NewIndex()
	for i := range n {
		secret, key := NewKey(time.Time{})
		x.Add(&Record{ID: fmt.Sprint("customer-", i), Plan: "free", Keys: []Key{key}})
		secrets = append(secrets, secret)
	}
	return x, secrets
}

func TestFindAllocatesNothing(t *testing.T) {
	x, secrets := manyCustomers(1)
	if n := testing.AllocsPerRun(10, func() { x.Find(secrets[0], time.Time{}) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkIndex(b *testing.B) {
	for _, n := range []int{10, 1_000_000} {
		x, secrets := manyCustomers(n)
		b.Run(fmt.Sprint("find among ", n), func(b *testing.B) {
			for i := 0; b.Loop(); i += 7919 {
				x.Find(secrets[i%n], time.Time{})
			}
		})
		b.Run(fmt.Sprint("search among ", n), func(b *testing.B) {
			for b.Loop() {
				_, _ = x.Page("r-77", "", 100)
			}
		})
	}
}
