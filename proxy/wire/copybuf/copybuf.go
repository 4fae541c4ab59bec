// Package copybuf lends out the buffers through which bodies are copied.
package copybuf

import (
	"sync"
	"sync/atomic"
)

// Large buffers move a big body in few system calls. Only so many are out at
// once, so that thousands of slow downloads do not hold one each.
const (
	smallBuffer     = 32 << 10
	largeBuffer     = 256 << 10
	maxLargeBuffers = 128
)

var (
	smallBuffers = sync.Pool{New: func() any { return new([smallBuffer]byte) }}
	largeBuffers = sync.Pool{New: func() any { return new([largeBuffer]byte) }}
	largeInUse   atomic.Int32
)

// Get returns a buffer for copying a body of the given size, if known.
func Get(size int64) []byte {
	if size > smallBuffer {
		if largeInUse.Add(1) <= maxLargeBuffers {
			return largeBuffers.Get().(*[largeBuffer]byte)[:]
		}
		largeInUse.Add(-1)
	}
	return smallBuffers.Get().(*[smallBuffer]byte)[:]
}

// Put takes back a buffer from Get. The caller must keep no reference to it.
func Put(b []byte) {
	if len(b) == largeBuffer {
		largeInUse.Add(-1)
		largeBuffers.Put((*[largeBuffer]byte)(b))
	} else {
		smallBuffers.Put((*[smallBuffer]byte)(b))
	}
}
