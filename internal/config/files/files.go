// Package files takes snapshots of files, and tells which have changed since.
package files

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// A Snapshot is a file as it was seen at one moment.
type Snapshot struct {
	Info  fs.FileInfo // nil if it could not be opened
	Data  []byte
	Err   error
	Sum   [sha256.Size]byte // of Data; zero with an error
	limit int64
}

// Read takes a snapshot of a file, which may hold at most limit bytes.
func Read(path string, limit int64) Snapshot {
	s := Snapshot{limit: limit}
	if s.Data, s.Info, s.Err = readFile(path, limit); s.Err == nil {
		s.Sum = sha256.Sum256(s.Data)
	}
	return s
}

func readFile(path string, limit int64) ([]byte, fs.FileInfo, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, Cause(err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, nil, Cause(err)
	}
	data := bytes.NewBuffer(make([]byte, 0, min(info.Size(), limit)+bytes.MinRead))
	if _, err := data.ReadFrom(io.LimitReader(file, limit+1)); err != nil {
		return nil, info, Cause(err)
	}
	if int64(data.Len()) > limit {
		return nil, info, fmt.Errorf("it is larger than the limit of %d MiB", limit>>20)
	}
	return data.Bytes(), info, nil
}

// Stat opens the file, which makes NFS ask its server. It is nil on failure.
func Stat(path string) fs.FileInfo {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	info, _ := file.Stat()
	return info
}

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
