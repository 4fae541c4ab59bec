package logging

import (
	"bytes"
	"context"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxQueued is the size at which lines are dropped. As much again may be on its way out.
	maxQueued = 1 << 20
	// maxLossless is the size at which lossless lines wait, which leaves the rest to the others.
	maxLossless = 256 << 10
	// Lines are written in blocks, so that a busy access log costs no system call a request.
	blockSize  = 64 << 10
	blockDelay = 50 * time.Millisecond
	// stuckAfter is how long Flush waits for the output to take a block.
	stuckAfter = time.Second
)

var newline = []byte{'\n'}

// A Queue holds lines until a goroutine of its own has written them.
type Queue struct {
	mu           sync.Mutex
	room         sync.Cond // signals that lines were taken, or that waiting is no longer allowed
	lines        []byte
	writing      bool // the goroutine is running
	allowWaiting bool

	hurry   chan struct{} // ends the goroutine's wait for more lines
	blocks  atomic.Uint64 // how many writes have returned
	dropped atomic.Uint64

	// Only the goroutine uses these.
	out      io.Writer
	spare    []byte
	notice   func(dropped uint64) []byte // makes the line that reports a loss
	reported uint64
	midLine  bool // a failed write has left half a line
}

func newQueue(out io.Writer, notice func(dropped uint64) []byte) *Queue {
	q := &Queue{out: out, notice: notice, hurry: make(chan struct{}, 1)}
	q.room.L = &q.mu
	return q
}

// Dropped counts the lines that met a full queue or a failed write.
func (q *Queue) Dropped() uint64 { return q.dropped.Load() }

// AllowWaiting says whether Lossless loggers wait for room. Turning it off frees those that do.
func (q *Queue) AllowWaiting(allow bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.allowWaiting = allow
	q.room.Broadcast()
}

func (q *Queue) add(line []byte, lossless bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for lossless && q.allowWaiting && len(q.lines) >= maxLossless {
		q.room.Wait()
	}
	if len(q.lines) >= maxQueued {
		q.dropped.Add(1)
		return
	}
	if q.lines = append(q.lines, line...); len(q.lines) >= blockSize {
		q.writeSoon()
	}
	if !q.writing {
		q.writing = true
		go q.writeUntilEmpty()
	}
}

func (q *Queue) writeSoon() {
	select {
	case q.hurry <- struct{}{}:
	default:
	}
}

// Flush waits until the lines are written, the output has taken nothing for a second, or ctx ends.
func (q *Queue) Flush(ctx context.Context) {
	blocks, since := q.blocks.Load(), time.Now()
	for q.isWriting() && ctx.Err() == nil && time.Since(since) < stuckAfter {
		q.writeSoon()
		time.Sleep(time.Millisecond)
		if now := q.blocks.Load(); now != blocks {
			blocks, since = now, time.Now()
		}
	}
}

func (q *Queue) isWriting() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.writing
}

func (q *Queue) writeUntilEmpty() {
	for {
		select {
		case <-q.hurry:
		case <-time.After(blockDelay):
		}
		lines := q.take()
		if len(lines) == 0 {
			return
		}
		q.writeLines(lines)
		q.spare = lines[:0]
	}
}

// take empties the queue. If it was empty, the caller must stop writing.
func (q *Queue) take() []byte {
	q.mu.Lock()
	defer q.mu.Unlock()
	lines := q.lines
	if q.writing = len(lines) > 0; q.writing {
		q.lines = q.spare
		q.room.Broadcast()
	}
	return lines
}

// writeLines drops what a failed write leaves, and otherwise reports earlier losses.
func (q *Queue) writeLines(lines []byte) {
	for len(lines) > 0 {
		size := min(len(lines), blockSize) - 1
		size += bytes.IndexByte(lines[size:], '\n') + 1 // zap ends every line
		n := q.write(lines[:size])
		if lines = lines[n:]; n < size {
			q.dropped.Add(uint64(bytes.Count(lines, newline)))
			return
		}
	}
	if dropped := q.Dropped(); dropped > q.reported {
		if notice := q.notice(dropped - q.reported); q.write(notice) == len(notice) {
			q.reported = dropped
		}
	}
}

// write starts the block on a line of its own, and returns how much of it was written.
func (q *Queue) write(block []byte) int {
	defer q.blocks.Add(1)
	if q.midLine {
		if _, err := q.out.Write(newline); err != nil {
			return 0
		}
	}
	n, _ := q.out.Write(block) // the count tells of a failure, and there is nowhere to report its cause
	q.midLine = n > 0 && block[n-1] != '\n'
	return n
}
