package batch

import (
	"fmt"
	"os"
	"runtime"
	"sync"
)

// PendingWork is what this process has yet to get to: goroutines that are ready to
// run, and sockets that are ready to be read. The runtime takes about a hundred ready
// sockets from the kernel at a time, so among thousands of busy connections a reply
// from Redis can lie unread for long. A byte sent through a pipe is delayed as much,
// which is how Wait sees that delay. Go does not document this, so a test checks it.
// A nil PendingWork waits only for the goroutines.
type PendingWork struct {
	mu     sync.Mutex
	pipe   *os.File      // its writing end
	passed chan struct{} // closed when the byte has come through; nil if none is on its way
}

func NewPendingWork() (*PendingWork, error) {
	out, in, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("cannot make a pipe: %w", err)
	}
	b := &PendingWork{pipe: in}
	go b.receive(out)
	return b, nil
}

func (b *PendingWork) receive(out *os.File) {
	defer out.Close()
	for buffer := make([]byte, 1); ; {
		if _, err := out.Read(buffer); err != nil {
			return
		}
		b.mu.Lock()
		close(b.passed)
		b.passed = nil
		b.mu.Unlock()
	}
}

// Wait returns when what is ready now has had its turn. Callers that overlap share one wait.
func (b *PendingWork) Wait() {
	if passed := b.join(); passed != nil {
		<-passed
	}
	runtime.Gosched()
}

func (b *PendingWork) join() <-chan struct{} {
	if b == nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.passed == nil {
		if _, err := b.pipe.Write([]byte{0}); err == nil { // it fails once closed
			b.passed = make(chan struct{})
		}
	}
	return b.passed
}

// Close frees the pipe.
func (b *PendingWork) Close() { _ = b.pipe.Close() }
