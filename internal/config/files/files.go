// Package files takes snapshots of files, tells which have changed since, and replaces them whole.
package files

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Cause returns a file error without its operation and path, for a message that names the file itself.
func Cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// Links returns each symbolic link on the way to path, and last where they lead,
// whether or not that exists.
func Links(path string) []string {
	const maxLinks = 40
	var chain []string
	var resolve func(path string) string
	resolve = func(path string) string {
		dir, name := filepath.Split(path)
		if name == "" {
			if parent := filepath.Dir(path); parent == filepath.Clean(path) && len(parent) >= len(path) {
				return parent
			}
			return resolve(path[:len(path)-1])
		}
		dir = resolve(dir)
		path = filepath.Join(dir, name)
		target, err := os.Readlink(path)
		if err != nil || len(chain) == maxLinks {
			return path
		}
		chain = append(chain, path)
		if !filepath.IsAbs(target) {
			target = dir + string(filepath.Separator) + target
		}
		return resolve(target)
	}
	end := resolve(path)
	return append(chain, end)
}
