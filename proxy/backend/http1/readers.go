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

var (
	largeReaders = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, largeReader) }}
	largeInUse   atomic.Int32
)

func takeReader(from io.Reader) *bufio.Reader {
	if largeInUse.Add(1) > maxLargeReaders {
		largeInUse.Add(-1)
		return bufio.NewReaderSize(from, smallReader)
	}
	r := largeReaders.Get().(*bufio.Reader)
	r.Reset(from)
	return r
}

// uncountReader is called once, when the connection closes.
func (c *Conn) uncountReader() {
	if c.hasLargeReader {
		largeInUse.Add(-1)
	}
}

// recycleReader takes back the reader of a closed connection, which nothing may use any more.
func (c *Conn) recycleReader() {
	if c.hasLargeReader {
		c.reader.Reset(nil)
		largeReaders.Put(c.reader)
	}
}
