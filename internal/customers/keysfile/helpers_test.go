package keysfile

import (
	"context"
	"crypto/sha256"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"sluice/internal/config/yamldoc"
	"sluice/internal/customers"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func write(t testing.TB, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o644))
}

func read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func beside(path, name string) string { return filepath.Join(filepath.Dir(path), name) }

func hash(secret string) [sha256.Size]byte { return sha256.Sum256([]byte(secret)) }

// savedForms are a text as different editors write it.
func savedForms(t *testing.T, text string) map[string]string {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	must(t, err)
	return map[string]string{
		"plain": text, "BOM": "\uFEFF" + text, "CRLF": crlf, "CR": strings.ReplaceAll(text, "\n", "\r"), "UTF-16": utf16,
		"Latin-1 comment": "# caf\xe9\n" + text, "no final newline": strings.TrimSpace(text),
		"trailing spaces": strings.ReplaceAll(text, "\n", " \t\n"), "markers": "---\n" + text + "...\n",
	}
}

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
