package files

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// largeSize is the size from which a file's identity, size and time are trusted to
// tell that it is unchanged. A smaller one is cheap to read and compare.
const largeSize = 1 << 20

// A Snapshot is a file as it was seen at one moment.
type Snapshot struct {
	Info fs.FileInfo // nil if it could not be opened
	Data []byte
	Err  error
	Sum  [sha256.Size]byte // of Data; zero with an error
	// IsList says that each line stands alone, so that the file is valid while lines are added.
	IsList bool
	limit  int64
}

// Read takes a snapshot of a file, which may hold at most limit bytes. It waits for a pipe.
func Read(path string, limit int64) Snapshot {
	file, err := os.Open(path)
	if err != nil {
		return Snapshot{Err: Cause(err), limit: limit}
	}
	defer file.Close()
	return Snapshot{limit: limit}.ReadAgain(file, nil)
}

// ReadWithin is Read for a process that is serving: it refuses a pipe, and gives up after the timeout.
func ReadWithin(timeout time.Duration, path string, limit int64) Snapshot {
	result := make(chan Snapshot, 1)
	go func() { result <- Snapshot{limit: limit}.Reread(path) }()
	select {
	case file := <-result:
		return file
	case <-time.After(timeout):
		return Snapshot{Err: fmt.Errorf("it took more than %s to read, and applies once it has been", timeout), limit: limit}
	}
}

// Open opens a regular file. It does not wait for a pipe that has taken its place.
func Open(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("it is not a regular file")
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// Stat opens the file as Open does, which makes NFS ask its server. It is nil on failure.
func Stat(path string) fs.FileInfo {
	file, err := Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	info, _ := file.Stat()
	return info
}

// Matches reports whether info, which may be nil, is of the same file with the same size and time.
func (s Snapshot) Matches(info fs.FileInfo) bool {
	if info == nil || s.Info == nil {
		return info == nil && s.Info == nil
	}
	return os.SameFile(info, s.Info) && info.Size() == s.Info.Size() && info.ModTime().Equal(s.Info.ModTime())
}

// IsLarge reports whether the file is worth not reading while it Matches.
func (s Snapshot) IsLarge() bool { return s.Info != nil && s.Info.Size() >= largeSize }

// Reread returns the file as it is now, without reading a large one that is unchanged.
func (s Snapshot) Reread(path string) Snapshot {
	if s.IsLarge() && s.Matches(Stat(path)) {
		return s
	}
	file, err := Open(path)
	if err == nil {
		defer file.Close()
	}
	return s.ReadAgain(file, err)
}

// ReadAgain takes the next snapshot from the results of Open.
func (s Snapshot) ReadAgain(file *os.File, err error) Snapshot {
	next := Snapshot{IsList: s.IsList, limit: s.limit}
	if err == nil {
		next.Info, err = file.Stat()
	}
	if err == nil {
		next.Data, err = readAll(file, next.Info.Size(), s.limit)
	}
	if next.Err = Cause(err); err != nil {
		return next
	}
	if next.Sum = sha256.Sum256(next.Data); next.Sum == s.Sum {
		next.Data = s.Data // one copy is enough
	}
	return next
}

func readAll(file *os.File, size, limit int64) ([]byte, error) {
	if size <= limit {
		data := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
		if _, err := data.ReadFrom(io.LimitReader(file, limit+1)); err != nil {
			return nil, err
		}
		if int64(data.Len()) <= limit {
			return data.Bytes(), nil
		}
	}
	return nil, fmt.Errorf("it is larger than the limit of %d MiB", limit>>20)
}
