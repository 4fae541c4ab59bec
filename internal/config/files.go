package config

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

const (
	maxConfigSize = 4 << 20  // also of a certificate or CA file
	maxKeysSize   = 32 << 20 // the parser's tree takes some thirty times as much
)

// A source is a file as it was seen at one moment.
type source struct {
	info  fs.FileInfo // nil if it could not be opened
	data  []byte
	err   error
	sum   [sha256.Size]byte
	limit int64
}

// sources are the files that a load read or tried to, by path.
type sources map[string]source

func readSource(path string, limit int64) source {
	s := source{limit: limit}
	if s.data, s.info, s.err = readFile(path, limit); s.err == nil {
		s.sum = sha256.Sum256(s.data)
	}
	return s
}

func readFile(path string, limit int64) ([]byte, fs.FileInfo, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, cause(err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, nil, cause(err)
	}
	data := bytes.NewBuffer(make([]byte, 0, min(info.Size(), limit)+bytes.MinRead))
	if _, err := data.ReadFrom(io.LimitReader(file, limit+1)); err != nil {
		return nil, info, cause(err)
	}
	if int64(data.Len()) > limit {
		return nil, info, fmt.Errorf("it is larger than the limit of %d MiB", limit>>20)
	}
	return data.Bytes(), info, nil
}

// piped reports whether any of the files cannot be read again.
func (s sources) piped() bool {
	for _, file := range s {
		if file.info != nil && !file.info.Mode().IsRegular() {
			return true
		}
	}
	return false
}

// cause drops the operation and the path, which the caller's message gives better.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
