package spool

import (
	"context"
	"errors"
	"sync"
)

// ErrClosed is the result of using a Buffer after Close.
var ErrClosed = errors.New("the body's buffer is closed")

// A ReadError is a failure to read back what was written to the disk.
type ReadError struct{ error }

// Options describe one body.
type Options struct {
	// Context is that of the request, whose budget gives the file's descriptor.
	Context context.Context
	Network Network
	// Length is -1 if it is not known. A body that is too long for the store gets no file.
	Length int64
	// OnFull is called the first time that a Write has to wait for the reader. It must not use the Buffer.
	OnFull func()
}

// A Buffer is a pipe with room in it. One goroutine writes, another reads, and any may close it.
// Its lock is never held during a call to the disk.
type Buffer struct {
	options Options

	mu      sync.Mutex
	changed sync.Cond
	account account
	blocks  []*block // oldest first
	dropped int      // counts the blocks that have been read to their end
	end     error    // what Read returns after the last byte; nil while more may come
	closed  bool

	file        *tempFile // nil until it is needed
	freeOffsets []int64
	memoryOnly  bool
}

// NewBuffer returns an empty buffer, which takes no room yet. The caller must close it.
func (s *Store) NewBuffer(o Options) *Buffer {
	b := &Buffer{options: o, account: account{store: s, network: o.Network}, memoryOnly: !s.Fits(o.Length)}
	b.changed.L = &b.mu
	return b
}

// Write waits for the reader when there is no room. Its only error is ErrClosed.
func (b *Buffer) Write(p []byte) (written int, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for written < len(p) && !b.closed {
		if last := len(b.blocks) - 1; last >= 0 && b.blocks[last].written < b.blocks[last].size {
			written += b.writeBlock(b.blocks[last], p[written:])
			b.changed.Broadcast()
		} else if dropped := b.dropped; !b.addBlock() {
			b.awaitDrop(dropped)
		}
	}
	if b.closed {
		return written, ErrClosed
	}
	return written, nil
}

// awaitDrop waits until more than so many blocks have been read.
func (b *Buffer) awaitDrop(dropped int) {
	for b.dropped == dropped && !b.closed {
		if onFull := b.options.OnFull; onFull != nil {
			b.options.OnFull = nil
			onFull()
		}
		b.changed.Wait()
	}
}

// EndWrite sets the error, such as io.EOF, that the reader gets after the last byte.
func (b *Buffer) EndWrite(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.end = err
	b.changed.Broadcast()
}

// Read returns each byte as soon as it has been written. At the end it frees the room.
func (b *Buffer) Read(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer b.dropReadBlocks()
	for !b.closed {
		b.dropReadBlocks()
		switch {
		case len(b.blocks) > 0 && b.blocks[0].read < b.blocks[0].written:
			return b.readBlock(b.blocks[0], p)
		case b.end != nil:
			b.release()
			return 0, b.end
		}
		b.changed.Wait()
	}
	return 0, ErrClosed
}

// Close frees the room, and ends a Read or Write that waits. It may be called more than once.
func (b *Buffer) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	b.release()
	b.changed.Broadcast()
}

func (b *Buffer) isClosed() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.closed
}
