package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
)

// Replace renames a complete copy over a file, so that readers, and a crash, meet the old
// data or the new. Only its owner can read the copy, unless inherit changes that. Inherit
// may be nil, and is called only if there is a file to replace.
func Replace(path string, data []byte, inherit func(file *os.File, old fs.FileInfo) error) error {
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	old, err := os.Stat(path)
	if err == nil && inherit != nil {
		err = inherit(temp, old)
	}
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		_, err = temp.Write(data)
	}
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	if err := os.Rename(temp.Name(), path); err != nil {
		return err
	}
	if err := syncFolder(filepath.Dir(path)); err != nil {
		return fmt.Errorf("the file is changed, but a crash may undo that: %w", err)
	}
	return nil
}

// syncFolder makes a rename outlast a crash, which would otherwise bring back a
// revoked key. It does nothing where that cannot be done: on Windows, on some
// network file systems, and in a folder that may be written but not read.
func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	folder, err := os.Open(path)
	if err == nil {
		defer folder.Close()
		err = folder.Sync()
	}
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) {
		return nil
	}
	return err
}
