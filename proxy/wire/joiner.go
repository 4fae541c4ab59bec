package wire

import (
	"errors"
	"io"
	"net/http"
	"sync"

	"sluice/proxy/wire/copybuf"
)

// net/http sends a body of up to minJoined bytes in one write by itself, with usual
// headers. Beyond maxJoined, copying costs more than the writes that it saves.
const (
	minJoined    = 3 << 10
	maxJoined    = 64 << 10
	usualHeaders = 2 << 10
)

// WriteJoined writes the start of the response to r. If that saves system calls, it
// flushes it too, in one write with the headers.
func WriteJoined(w http.ResponseWriter, r *http.Request, p []byte) (int, error) {
	if len(p) <= minJoined || len(p) > maxJoined || r.ProtoMajor != 1 {
		return w.Write(p)
	}
	client := ClientOf(r)
	if client == nil || client.Joiner == nil {
		return w.Write(p)
	}
	buffer := copybuf.Get(int64(len(p) + usualHeaders))
	defer copybuf.Put(buffer)
	client.Joiner.hold(buffer)
	n, err := w.Write(p)
	return n, errors.Join(err, http.NewResponseController(w).Flush(), client.Joiner.release())
}

// A Joiner makes several writes to a connection one. net/http and TLS each cut a page
// into pieces, and a system call costs far more than copying them together.
type Joiner struct {
	to   io.Writer
	mu   sync.Mutex // TLS may write from the goroutine that reads
	held []byte     // nil unless writes are being joined
}

// NewJoiner passes writes on to a connection, as they come except during WriteJoined.
func NewJoiner(to io.Writer) *Joiner { return &Joiner{to: to} }

// hold keeps writes in buffer until release, as far as they fit.
func (j *Joiner) hold(buffer []byte) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.held = buffer[:0]
}

// release writes what is held, and lets go of the buffer.
func (j *Joiner) release() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.writeHeld()
}

func (j *Joiner) writeHeld() (err error) {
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
	if err := j.writeHeld(); err != nil {
		return 0, err
	}
	return j.to.Write(p)
}
