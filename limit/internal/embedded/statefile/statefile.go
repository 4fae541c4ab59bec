// Package statefile keeps the embedded store's saved keys in a file. Changes are appended,
// so a save costs only its own size, and the file is rewritten when most of it is outdated.
//
// The file starts with a header: 16 bytes of magic, then the start and end of the records
// (8 bytes each) and their CRC-32. Writing the header commits a save. It lies within one
// disk sector, so a crash leaves the old header or the new one. Numbers are little-endian.
// A record is its name's length (1 byte), its eviction rank (1), its value's length (4),
// its expiry in Unix microseconds (8), the name and the value. The last record of a name
// counts, and one with no value deletes it.
package statefile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"sluice/limit/internal/embedded/keyspace"
)

// leastRewrite keeps a small file from being rewritten often.
const leastRewrite = 1 << 20

// A File is an open state file, locked against other processes. It is not safe for concurrent use.
type File struct {
	path      string
	file      *os.File
	saved     extent // as the header has it
	rewritten int64  // the records' size after the last rewrite
	outdated  bool   // nothing can be appended before a rewrite
}

// Open makes the file if it is missing or empty, and hands its records to load, oldest first.
// After an error the caller must drop those that it got. A damaged file is left as it is.
func Open(path string, load func(keyspace.Record)) (*File, error) {
	file, err := openLocked(path)
	if err != nil {
		return nil, explain(path, err)
	}
	f := &File{path: path, file: file}
	if err := f.read(load); err != nil {
		_ = file.Close()
		return nil, explain(path, err)
	}
	return f, nil
}

func explain(path string, err error) error {
	if errors.Is(err, errLocked) {
		return fmt.Errorf("state file %s is held by another process: stop that, or give each instance its own state_file", path)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("state file %s cannot be written (%w): set state_file to a writable place", path, pathErr.Err)
	}
	return fmt.Errorf("state file %s is damaged or is not Sluice's (%w): restore it, or move it away to start the quotas from zero", path, err)
}

// NeedsRewrite reports whether the next save must be a Rewrite.
func (f *File) NeedsRewrite() bool { return f.outdated }

// Bloated reports whether a Rewrite is likely to halve the file.
func (f *File) Bloated() bool { return f.saved.size() > 2*f.rewritten+leastRewrite }

// Check reports whether something else has deleted, replaced or cut the file. It then
// holds the file that now has the path, which needs a Rewrite.
func (f *File) Check() (lost bool, err error) {
	held, err := f.file.Stat()
	if err != nil {
		return false, err
	}
	if named, err := os.Stat(f.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	} else if err != nil || !os.SameFile(held, named) {
		file, err := openLocked(f.path)
		if err != nil {
			return false, explain(f.path, err)
		}
		_ = f.file.Close()
		f.file = file
	} else if header, _ := readHeader(f.file); f.outdated || header == f.saved && held.Size() >= f.saved.end {
		return false, nil
	}
	f.saved, f.outdated = extent{start: headerSize, end: headerSize}, true
	return true, nil
}

// Close unlocks the file.
func (f *File) Close() error { return f.file.Close() }
