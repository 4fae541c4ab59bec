package synced

import (
	"context"
	"errors"
	"io/fs"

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

func (f file) Replace(_ context.Context, _ string, text []byte) error {
	return files.Cause(files.Replace(string(f), text, nil))
}
