package keysfile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"sluice/internal/config/files"
	"sluice/internal/config/yamldoc"
)

const lockTimeout = time.Minute

// editFile replaces a keys file, or the file that it links to, with what change
// makes of its text. Readers see the old file or the new one, and editors take
// turns. The lock is a file of its own, since the keys file is replaced.
func editFile(path string, change func(text string) (string, error)) error {
	chain := files.Links(path)
	target := chain[len(chain)-1]
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	lock := flock.New(target+".lock", flock.SetPermissions(0o644))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return fmt.Errorf("%s: cannot lock the keys with %s: %w", path, lock.Path(), files.Cause(err))
	}
	defer lock.Close()
	before, err := readKeysFile(path)
	if err != nil {
		return err
	}
	after, err := change(before)
	if err != nil || after == before {
		return err
	}
	if err := replaceFile(target, after); err != nil {
		return fmt.Errorf("%s: cannot write the keys: %w", path, err)
	}
	return nil
}

// replaceFile keeps an existing file's mode and owner. A new one is its owner's alone.
func replaceFile(path, text string) error {
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	old, err := os.Stat(path)
	if err == nil {
		err = errors.Join(keepOwner(temp, old), temp.Chmod(old.Mode().Perm()))
	}
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		_, err = temp.WriteString(text)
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

// readKeysFile takes a missing file for an empty one.
func readKeysFile(path string) (string, error) {
	file := files.Read(path, MaxFileSize)
	if file.Err != nil && !errors.Is(file.Err, fs.ErrNotExist) {
		return "", cannotRead(path, file.Err)
	}
	return yamldoc.DecodeText(file.Data), nil
}

func cannotRead(path string, err error) error {
	return fmt.Errorf("%s: cannot read the keys: %w", path, err)
}
