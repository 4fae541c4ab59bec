package statefile

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"sluice/limit/internal/embedded/keyspace"
)

type records map[string]keyspace.Record

func (all records) load(r keyspace.Record) {
	if all[r.Name] = r; r.Value == "" {
		delete(all, r.Name)
	}
}

func someRecords(n int, value string) records {
	all := records{}
	for i := range n {
		all.load(keyspace.Record{Name: fmt.Sprint("1q{client}", i), Value: value, Expires: int64(i), Rank: uint8(i)})
	}
	return all
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectRecords(t *testing.T, path string, want records) {
	t.Helper()
	got := records{}
	f, err := Open(path, got.load)
	must(t, err)
	must(t, f.Close())
	if !maps.Equal(got, want) {
		t.Fatalf("the file has %d records that are not the %d saved", len(got), len(want))
	}
}

// writeFormat1 saves each version in a transaction, so that the file has outdated pages too.
func writeFormat1(t *testing.T, versions ...records) string {
	path := filepath.Join(t.TempDir(), "sluice.db")
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{PageSize: 1024, NoSync: true})
	must(t, err)
	for _, version := range versions {
		must(t, db.Update(func(tx *bbolt.Tx) error {
			b, err := tx.CreateBucketIfNotExists([]byte(format1Bucket))
			must(t, err)
			for name, r := range version {
				rest := append(append(le.AppendUint64(nil, uint64(r.Expires)), r.Rank), r.Value...)
				if r.Value == "" {
					must(t, b.Delete([]byte(name)))
					continue
				}
				must(t, b.Put([]byte(name), append(le.AppendUint32(nil, crc32.ChecksumIEEE(slices.Concat([]byte(name), rest))), rest...)))
			}
			return nil
		}))
	}
	must(t, db.Close())
	return path
}

func TestFormat1IsReadAndConverted(t *testing.T) {
	t.Parallel()
	expectRecords(t, writeFormat1(t), records{})
	gone := someRecords(300, "x")
	for name := range gone {
		gone[name] = keyspace.Record{Name: name}
	}
	expectRecords(t, writeFormat1(t, someRecords(300, "old"), gone), records{})
	for _, n := range []int{1, 5000} {
		want := someRecords(n, "new")
		path := writeFormat1(t, someRecords(n, "old"), want)
		f, err := Open(path, func(keyspace.Record) {})
		must(t, err)
		must(t, f.Close())
		expectRecords(t, path, want)
		f, err = Open(path, func(keyspace.Record) {})
		must(t, err)
		must(t, f.Rewrite(maps.Values(want)))
		must(t, f.Close())
		expectRecords(t, path, want)
	}
}

func TestNoFlippedBitInFormat1ChangesACount(t *testing.T) {
	t.Parallel()
	for _, n := range []int{2, 32} {
		want := someRecords(n, "new")
		data, err := os.ReadFile(writeFormat1(t, someRecords(n, "old"), want))
		must(t, err)
		for bit := range 8 * min(len(data), 16<<10) {
			if bit/8%1024 >= 112 { // past the headers and the first elements
				continue
			}
			data[bit/8] ^= 1 << (bit % 8)
			got := records{}
			if err := readFormat1(bytes.NewReader(data), int64(len(data)), got.load); err == nil && !maps.Equal(got, want) {
				t.Fatalf("with bit %d flipped, %d records were read that are not the %d saved", bit, len(got), n)
			}
			data[bit/8] ^= 1 << (bit % 8)
		}
	}
}

func TestAnyDamageIsRefused(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "sluice.db")
	f, err := Open(path, nil)
	must(t, err)
	must(t, f.Append(maps.Values(someRecords(3, "value"))))
	must(t, f.Close())
	good, err := os.ReadFile(path)
	must(t, err)
	for i := range good {
		flipped := bytes.Clone(good)
		flipped[i] ^= 1 << (i % 8)
		for _, damaged := range [][]byte{flipped, good[:max(i, 1)]} {
			must(t, os.WriteFile(path, damaged, 0o600))
			if _, err := Open(path, nil); err == nil || !strings.Contains(err.Error(), "is damaged") {
				t.Fatalf("%q: error %v", damaged, err)
			}
		}
	}
}

func TestFileStaysSmallAndIgnoresAnUnfinishedSave(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "sluice.db")
	f, err := Open(path, nil)
	must(t, err)
	var want records
	for i := range 20 {
		want = someRecords(10, strings.Repeat(fmt.Sprint(i%10), 30_000))
		if f.Bloated() {
			must(t, f.Rewrite(maps.Values(want)))
		} else {
			must(t, f.Append(maps.Values(want)))
		}
	}
	_, err = f.write(f.saved, maps.Values(someRecords(10, "never committed")))
	must(t, err)
	must(t, f.Close())
	expectRecords(t, path, want)
	if info, _ := os.Stat(path); info.Size() > 2*leastRewrite {
		t.Errorf("the file has %d bytes", info.Size())
	}
}
