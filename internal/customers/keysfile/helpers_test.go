package keysfile

import (
	"context"
	"crypto/sha256"
	"path/filepath"
	"testing"
	"time"

	"sluice/internal/config/yamldoc"
	"sluice/internal/customers"
	"sluice/test/testkit"
)

var must, write, read, beside, savedForms = testkit.Must, testkit.Write, testkit.Read, testkit.Beside, testkit.SavedForms

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	testkit.Equal(t, what, got, want)
}

func hash(secret string) [sha256.Size]byte { return sha256.Sum256([]byte(secret)) }

var plans = customers.Plans{Names: []string{"free", "pro"}, CheckSize: func(*yamldoc.Report, value, string, customers.Size) {}}

func addKey(f File, id, plan string, expires time.Time) (string, error) {
	secret, key := customers.NewKey(expires)
	return secret, f.Update(context.Background(), id, customers.AddKeyOnPlan(f.Plans, id, plan, key))
}

// keysFile writes a keys file whose keys may have the plans free and pro.
func keysFile(t *testing.T, text string) File {
	f := File{Path: filepath.Join(t.TempDir(), "keys.yaml"), Plans: plans}
	write(t, f.Path, text)
	return f
}

// parse returns the keys that a server would load.
func parse(t *testing.T, f File) *customers.Index {
	t.Helper()
	index, err := f.Load(t.Context())
	must(t, err)
	return index
}

func listIDs(t *testing.T, file File) (ids []string) {
	t.Helper()
	keys, err := file.ListKeys(t.Context())
	must(t, err)
	for _, key := range keys {
		ids = append(ids, key.ID)
	}
	return ids
}
