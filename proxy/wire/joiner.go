package wire

import (
	"io"
	"sync"
)

// A Joiner makes several writes to a connection one. net/http and TLS each cut a page
// into pieces, and a system call costs far more than copying them together.
type Joiner struct {
	to   io.Writer
	mu   sync.Mutex // TLS may write from the goroutine that reads
	held []byte     // nil unless writes are being joined
}

// NewJoiner passes writes on to a connection, as they come unless Hold has been called.
func NewJoiner(to io.Writer) *Joiner { return &Joiner{to: to} }

// Hold keeps writes in buffer until Release, as far as they fit.
func (j *Joiner) Hold(buffer []byte) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.held = buffer[:0]
}

// Release writes what is held, and lets go of the buffer.
func (j *Joiner) Release() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.release()
}

func (j *Joiner) release() (err error) {
	if len(j.held) > 0 {
		_, err = j.to.Write(j.held)
	}
	j.held = nil
	return err
}

func (j *Joiner) Write(p []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(p) <= cap(j.held)-len(j.held) {
		j.held = append(j.held, p...)
		return len(p), nil
	}
	if err := j.release(); err != nil {
		return 0, err
	}
	return j.to.Write(p)
}
