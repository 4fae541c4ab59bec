// Package asynclog lets the limiter log without waiting. A logger may block for good, on
// a pipe that nobody reads, and no decision, recovery or shutdown may block with it.
package asynclog

import (
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

const (
	maxWaiting = 256 // lines
	closeWait  = time.Second
)

// A Log is a logger whose lines are written by a goroutine of its own.
type Log struct {
	*zap.Logger
	lines   chan func() // nil ends the goroutine
	ended   chan struct{}
	dropped atomic.Uint64
	closed  atomic.Bool
}

// New returns a Log that writes to out. Lines that find too many waiting are dropped and counted.
func New(out *zap.Logger) *Log {
	l := &Log{lines: make(chan func(), maxWaiting), ended: make(chan struct{})}
	l.Logger = out.WithOptions(zap.WrapCore(func(c zapcore.Core) zapcore.Core { return core{c, l} }))
	go func() {
		defer close(l.ended)
		for write := <-l.lines; write != nil; write = <-l.lines {
			write()
			if n := l.dropped.Swap(0); n > 0 {
				out.Warn("the log was too slow for the limit store", zap.Uint64("lines_dropped", n))
			}
		}
	}()
	return l
}

// Close writes the lines that wait, unless that takes more than a second.
func (l *Log) Close() {
	if l.closed.Swap(true) {
		return
	}
	go func() { l.lines <- nil }()
	select {
	case <-l.ended:
	case <-time.After(closeWait):
	}
}

type core struct {
	zapcore.Core
	log *Log
}

func (c core) With(fields []zap.Field) zapcore.Core { return core{c.Core.With(fields), c.log} }

func (c core) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if c.Enabled(entry.Level) {
		return checked.AddCore(entry, c)
	}
	return checked
}

func (c core) Write(entry zapcore.Entry, fields []zap.Field) error {
	select {
	case c.log.lines <- func() { c.Core.Check(entry, nil).Write(fields...) }:
	default:
		c.log.dropped.Add(1)
	}
	return nil
}
