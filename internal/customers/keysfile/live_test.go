package keysfile

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"sluice/internal/config/files"
	"sluice/internal/customers"
	"sluice/proxy/identity"
)

func signUp(*customers.Record) (*customers.Record, error) {
	return &customers.Record{ID: "new", Plan: "free"}, nil
}

func TestAChangeDropsNoCustomersWhenTheFileIsLost(t *testing.T) {
	for name, lose := range map[string]func(path string) error{
		"deleted": os.Remove,
		"emptied": func(path string) error { return os.Truncate(path, 0) },
	} {
		file := keysFile(t, "keys: [{id: a, plan: free, key: a}]")
		var live Live
		must(t, live.Adopt(file, file.Parse(files.Read(file.Path, MaxFileSize), nil), func(identity.KeyStore) error { return nil }))
		must(t, lose(file.Path))

		equal(t, name+": refused", errors.Is(live.Update(t.Context(), "new", signUp), customers.ErrConflict), true)
		_, found := live.Index().Find("a", time.Now())
		equal(t, name+": the key works", found, true)
		equal(t, name+": bytes written", len(files.Read(file.Path, MaxFileSize).Data), 0)
	}
}

func TestTheFirstChangeMakesTheFile(t *testing.T) {
	file := keysFile(t, "")
	must(t, os.Remove(file.Path))
	var live Live
	must(t, live.Adopt(file, nil, func(identity.KeyStore) error { return nil }))
	must(t, live.Update(t.Context(), "new", signUp))
	equal(t, "customers", parse(t, file).CustomersByPlan(), map[string]int{"free": 1})
}

func TestTheCopyIsWhatTheFileSaysAfterEachEdit(t *testing.T) {
	file := keysFile(t, string(manyKeys(3000)))
	original := file.Parse(files.Read(file.Path, MaxFileSize), nil)
	var live Live
	must(t, live.Adopt(file, original, func(identity.KeyStore) error { return nil }))
	lines := func(x *customers.Index) map[string]string { return maps.Collect(x.Lines()) }
	originalLines := lines(original.Index)
	check := func(what string) {
		want := parse(t, file)
		equal(t, what+": same customers", maps.Equal(lines(live.Index()), lines(want)), true)
		equal(t, what+": keys", live.Index().KeysByPlan(), want.KeysByPlan())
	}

	must(t, live.Update(t.Context(), "customer-1500", customers.Delete))
	check("deletion")
	equal(t, "holder of the deleted key", live.Index().Holder(hash("key-1500")), "")

	var wg sync.WaitGroup
	errs := make([]error, 20)
	for i := range errs {
		id := fmt.Sprint("customer-", 150*i)
		wg.Go(func() { errs[i] = live.Update(t.Context(), id, customers.AddKey(customers.Key{SHA256: hash(id)})) })
	}
	wg.Wait()
	for i, err := range errs {
		equal(t, fmt.Sprint("change ", i, " failed"), err != nil, i == 10)
	}
	check("changes at once")
	equal(t, "keys", live.Index().KeysByPlan(), map[string]int{"free": 3018})

	write(t, file.Path, strings.Replace(read(t, file.Path), "{id: customer-2000, plan: free", "{id: customer-2000, plan: pro", 1))
	must(t, live.Update(t.Context(), "new", signUp))
	check("after another program's edit")

	write(t, file.Path, strings.Replace(read(t, file.Path), "{id: customer-2000, plan: pro", "{id: customer-2000, plan: gone", 1))
	equal(t, "a file with errors is refused", errors.Is(live.Update(t.Context(), "new", customers.Delete), customers.ErrConflict), true)
	equal(t, "the parsed file is unchanged", maps.Equal(lines(original.Index), originalLines), true)
}
