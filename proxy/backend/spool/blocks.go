package spool

import (
	"cmp"
	"sync"
)

const (
	blockSize = 32 << 10
	// freeCheckStep is how much a file grows between two looks at its disk's free space.
	freeCheckStep = 1 << 20
)

var memoryBlocks = sync.Pool{New: func() any { return new([blockSize]byte) }}

// A block is a stretch of a body, in memory or else at an offset of the file.
type block struct {
	memory *[blockSize]byte
	offset int64
	// The bytes from read to written are unread. A failed write cuts size short.
	read, written, size int
}

// addBlock reports false if there is no room. Like all methods in this file, it needs the lock.
func (b *Buffer) addBlock() bool {
	next := &block{size: blockSize}
	switch last := len(b.freeOffsets) - 1; {
	case b.account.take(Size{Memory: blockSize}):
		next.memory = memoryBlocks.Get().(*[blockSize]byte)
	case b.memoryOnly:
		return false
	case last >= 0:
		next.offset, b.freeOffsets = b.freeOffsets[last], b.freeOffsets[:last]
	default:
		if next.offset = b.account.used.Disk; !b.growFile() {
			return false
		}
	}
	b.blocks = append(b.blocks, next)
	return true
}

// growFile makes room for one more block at the file's end. Bodies together leave as
// much of the disk free as they take, because the state file or a database may be on it.
func (b *Buffer) growFile() bool {
	end, hasFile := b.account.used.Disk, b.file != nil
	if !b.account.take(Size{Disk: blockSize}) {
		return false
	}
	if end%freeCheckStep != 0 {
		return true
	}
	var created *tempFile
	grown := b.tryDisk(func() (err error) {
		if !hasFile {
			created, err = createTempFile(b.options.Context)
		}
		if err == nil && !diskHasFree(b.account.store.Used().Disk+freeCheckStep) {
			err = errDiskFull
		}
		return err
	})
	if b.file = cmp.Or(b.file, created); b.closed {
		b.release() // Close could not know of a new file
		return false
	}
	if !grown {
		b.account.giveBack(Size{Disk: blockSize})
	}
	return grown
}

// tryDisk lets go of the lock during the call. After a failure the body writes to no file again.
func (b *Buffer) tryDisk(call func() error) bool {
	b.mu.Unlock()
	ok := b.account.store.disk.try(func() error {
		if err := call(); !b.isClosed() { // which explains any error
			return err
		}
		return nil
	})
	b.mu.Lock()
	b.memoryOnly = b.memoryOnly || !ok
	return ok
}

// writeBlock appends as much of p to the block as it can take.
func (b *Buffer) writeBlock(to *block, p []byte) int {
	p = p[:min(len(p), to.size-to.written)]
	file, at := b.file, to.offset+int64(to.written)
	if to.memory != nil {
		copy(to.memory[to.written:], p)
	} else if !b.tryDisk(func() error { _, err := file.WriteAt(p, at); return err }) {
		to.size, p = to.written, nil
	}
	to.written += len(p)
	return len(p)
}

func (b *Buffer) readBlock(from *block, p []byte) (int, error) {
	p = p[:min(len(p), from.written-from.read)]
	if from.memory != nil {
		copy(p, from.memory[from.read:])
	} else {
		file, at := b.file, from.offset+int64(from.read)
		b.mu.Unlock()
		err := b.account.store.disk.do(func() error { _, err := file.ReadAt(p, at); return err })
		if b.mu.Lock(); err != nil {
			return 0, ReadError{err}
		}
	}
	from.read += len(p)
	return len(p), nil
}

// dropReadBlocks frees the blocks that are done with. The file's are used again, so that a
// body which is larger than its room keeps moving at the reader's pace.
func (b *Buffer) dropReadBlocks() {
	for len(b.blocks) > 0 && b.blocks[0].read == b.blocks[0].size {
		if done := b.blocks[0]; done.memory != nil {
			memoryBlocks.Put(done.memory)
			b.account.giveBack(Size{Memory: blockSize})
		} else {
			b.freeOffsets = append(b.freeOffsets, done.offset)
		}
		b.blocks[0], b.blocks = nil, b.blocks[1:]
		b.dropped++
		b.changed.Broadcast()
	}
}

// release frees all the room. Closing a large file takes a while, so nobody waits for it.
func (b *Buffer) release() {
	for _, held := range b.blocks {
		if held.memory != nil {
			memoryBlocks.Put(held.memory)
		}
	}
	if file := b.file; file != nil {
		go func() { _ = b.account.store.disk.do(file.discard) }() // its content is of no use any more
	}
	b.account.giveBack(b.account.used)
	b.blocks, b.freeOffsets, b.file = nil, nil, nil
}
