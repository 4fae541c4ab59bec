// Package testkit has the checks and file helpers that the tests of several packages share.
package testkit

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// Must ends the test if there is an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal fails the test unless the values are deeply equal.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// Write writes a file, and makes its folder if need be.
func Write(t testing.TB, path, text string) {
	t.Helper()
	Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	Must(t, os.WriteFile(path, []byte(text), 0o644))
}

// Read returns the text of a file.
func Read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	Must(t, err)
	return string(data)
}

// Beside returns the path of the file with that name in the same folder as path.
func Beside(path, name string) string { return filepath.Join(filepath.Dir(path), name) }

// SavedForms are a text as different editors write it.
func SavedForms(t *testing.T, text string) map[string]string {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	Must(t, err)
	return map[string]string{
		"plain": text, "BOM": "\uFEFF" + text, "CRLF": crlf, "CR": strings.ReplaceAll(text, "\n", "\r"), "UTF-16": utf16,
		"Latin-1 comment": "# caf\xe9\n" + text, "no final newline": strings.TrimSpace(text),
		"trailing spaces": strings.ReplaceAll(text, "\n", " \t\n"), "markers": "---\n" + text + "...\n",
	}
}
