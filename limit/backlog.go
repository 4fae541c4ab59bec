package limit

import (
	"fmt"
	"os"
	"runtime"
	"sync"
)

// A backlog is the work that this process has yet to get to: the goroutines that
// are ready to run, and the sockets that are ready to be read. The runtime takes
// those from the kernel some hundred at a time, so among thousands of busy
// connections a reply from Redis lies unseen for long. A byte through a pipe
// waits in the same line. A nil backlog has only the goroutines.
type backlog struct {
	mu     sync.Mutex
	pipe   *os.File      // its writing end
	passed chan struct{} // closed when the byte has come through; nil if none is on its way
}

func newBacklog() (*backlog, error) {
	out, in, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("cannot make a pipe: %w", err)
	}
	b := &backlog{pipe: in}
	go b.receive(out)
	return b, nil
}

func (b *backlog) receive(out *os.File) {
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

// wait returns when what is ready now has had its turn. Callers that overlap share one wait.
func (b *backlog) wait() {
	if passed := b.join(); passed != nil {
		<-passed
	}
	runtime.Gosched()
}

func (b *backlog) join() <-chan struct{} {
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

func (b *backlog) close() { _ = b.pipe.Close() }
