package synced

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"sluice/internal/config/files"
)

const maxFileSize = 8 << 20

// A file belongs to one instance, so it needs no versions.
type file string

// InFile is the Store in a file that only its owner can read. The file is made by the first change.
func InFile(path string) Store { return file(path) }

func (f file) String() string                        { return "the file " + string(f) }
func (file) Shared() bool                            { return false }
func (file) Version(context.Context) (string, error) { return "", nil }

func (f file) Read(context.Context) ([]byte, string, error) {
	contents := files.ReadWithin(timeout, string(f), maxFileSize)
	if errors.Is(contents.Err, fs.ErrNotExist) {
		return nil, "", nil
	}
	return contents.Data, "", contents.Err
}

// Replace renames a complete copy over the file, so that a crash leaves the old text or the new.
func (f file) Replace(_ context.Context, _ string, text []byte) error {
	path := string(f)
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return files.Cause(err)
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(text)
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return files.Cause(err)
	}
	return os.Rename(temp.Name(), path)
}
