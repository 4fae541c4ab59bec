package http1

import (
	"bufio"
	"io"
	"sync"
	"sync/atomic"
)

// A large reader takes in most pages with one system call, so that they can leave with one.
// Only so many connections have one, which keeps thousands of them small.
const (
	smallReader     = 16 << 10
	largeReader     = 64 << 10
	maxLargeReaders = 256
)

// buffers are those of one connection.
type buffers struct {
	reader *bufio.Reader
	writer *bufio.Writer
	large  bool
}

var (
	largeBuffers = sync.Pool{New: func() any { return newBuffers(largeReader) }}
	largeInUse   atomic.Int32
)

func newBuffers(readerSize int) *buffers {
	return &buffers{bufio.NewReaderSize(nil, readerSize), bufio.NewWriter(nil), readerSize == largeReader}
}

func takeBuffers(conn io.ReadWriter) (b *buffers) {
	if largeInUse.Add(1) <= maxLargeReaders {
		b = largeBuffers.Get().(*buffers)
	} else {
		largeInUse.Add(-1)
		b = newBuffers(smallReader)
	}
	b.reset(conn)
	return b
}

func (b *buffers) reset(conn io.ReadWriter) {
	b.reader.Reset(conn)
	b.writer.Reset(conn)
}

// uncountBuffers is called once, when the connection closes.
func (b *buffers) uncountBuffers() {
	if b.large {
		largeInUse.Add(-1)
	}
}

// recycleBuffers takes back the buffers of a closed connection, which nothing may use any more.
func (b *buffers) recycleBuffers() {
	if b.large {
		b.reset(nil)
		largeBuffers.Put(b)
	}
}
