package keysfile

import (
	"errors"
	"os"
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
