// Package statefile keeps the embedded store's quota counts in a bbolt file.
//
// Format 1 is one bbolt bucket, "quotas.1". A key is a quota's name in the store.
// Its value is a CRC-32 of the key and the rest, the expiry in Unix microseconds
// (both little-endian), the eviction rank in one byte, then the script's record.
package statefile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"go.etcd.io/bbolt"
	bberrors "go.etcd.io/bbolt/errors"

	"sluice/limit/internal/embedded/keyspace"
)

const (
	bucket     = "quotas.1"
	headerSize = 4 + 8 + 1
	lockWait   = 500 * time.Millisecond
)

// A File is an open state file, locked against other processes.
type File struct{ db *bbolt.DB }

// Open returns the file and its records, and makes it if it is missing or empty.
// It reads and checks all of a file before it opens it for writing.
func Open(path string) (*File, []keyspace.Record, error) {
	var records []keyspace.Record
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		if records, err = read(path, info.Size()); err != nil {
			return nil, nil, explain(path, err)
		}
	}
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockWait, FreelistType: bbolt.FreelistMapType})
	if err != nil {
		return nil, nil, explain(path, err)
	}
	return &File{db}, records, nil
}

func explain(path string, err error) error {
	var pathErr *fs.PathError
	switch {
	case errors.Is(err, bberrors.ErrTimeout):
		return fmt.Errorf("state file %s is held by another process: stop that, or give each instance its own state_file", path)
	case errors.As(err, &pathErr):
		return fmt.Errorf("state file %s cannot be written (%w): set state_file to a writable place", path, pathErr.Err)
	}
	return fmt.Errorf("state file %s is damaged or is not Sluice's (%w): restore it, or move it away to start the quotas from zero", path, err)
}

func read(path string, size int64) (records []keyspace.Record, err error) {
	// bbolt maps the file and trusts it, so damage shows as a panic or a memory fault.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{ReadOnly: true, Timeout: lockWait})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()

	err = db.View(func(tx *bbolt.Tx) error {
		if tx.Size() > size {
			return errors.New("it is cut short")
		}
		err := tx.ForEach(func(name []byte, b *bbolt.Bucket) error {
			if string(name) != bucket {
				return fmt.Errorf("unknown format %.40q", name)
			}
			return b.ForEach(func(k, v []byte) error {
				r, err := decode(k, v)
				records = append(records, r)
				return err
			})
		})
		if err != nil {
			return err
		}
		for problem := range tx.Check() {
			err = problem
		}
		return err
	})
	return records, err
}

// Save writes the records in one transaction. A record with no value is deleted.
func (f *File) Save(records []keyspace.Record) error {
	if len(records) == 0 {
		return nil
	}
	// bbolt inserts keys in order much faster.
	slices.SortFunc(records, func(a, b keyspace.Record) int { return strings.Compare(a.Name, b.Name) })
	err := f.db.Update(func(tx *bbolt.Tx) error {
		b, err := tx.CreateBucketIfNotExists([]byte(bucket))
		for i := 0; i < len(records) && err == nil; i++ {
			if r := records[i]; r.Value == "" {
				err = b.Delete([]byte(r.Name))
			} else {
				err = b.Put([]byte(r.Name), encode(r))
			}
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("state file %s: %w", f.db.Path(), err)
	}
	return nil
}

// Close unlocks the file.
func (f *File) Close() error { return f.db.Close() }

func encode(r keyspace.Record) []byte {
	v := make([]byte, 4, headerSize+len(r.Value))
	v = binary.LittleEndian.AppendUint64(v, uint64(r.Expires))
	v = append(append(v, r.Rank), r.Value...)
	binary.LittleEndian.PutUint32(v, checksum([]byte(r.Name), v[4:]))
	return v
}

func decode(k, v []byte) (keyspace.Record, error) {
	if len(k) > keyspace.MaxName || len(v) <= headerSize || len(v) > 1024 || binary.LittleEndian.Uint32(v) != checksum(k, v[4:]) {
		return keyspace.Record{}, errors.New("a count fails its checksum")
	}
	return keyspace.Record{
		Name: string(k), Expires: int64(binary.LittleEndian.Uint64(v[4:])), Rank: v[12], Value: string(v[headerSize:]),
	}, nil
}

func checksum(name, rest []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(name), crc32.IEEETable, rest)
}
