// Package logging is the log of a serving process. It is bounded in memory, and a
// slow, stuck or failing output holds up no caller that has not asked for that.
package logging

import (
	"io"
	"strings"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"sluice/internal/terminal"
)

// A Log is a logger together with the queue that its lines wait in.
type Log struct {
	*zap.Logger
	*Queue
}

// New logs to out, as JSON or as text for a terminal.
func New(out io.Writer, console bool, level zapcore.LevelEnabler) Log {
	encoder := newEncoder(console)
	if console {
		out = printable{out}
	}
	queue := newQueue(out, func(count uint64) []byte {
		entry := zapcore.Entry{Level: zap.ErrorLevel, Time: time.Now(), Message: "log lines were dropped, as the log's output was stuck or failing"}
		line, _ := encoder.EncodeEntry(entry, []zap.Field{zap.Uint64("count", count)}) // a number always encodes
		return line.Bytes()
	})
	return Log{Queue: queue, Logger: zap.New(core{
		Core:     zapcore.NewCore(encoder, zapcore.AddSync(queueWriter{queue, false}), level),
		lossless: zapcore.NewCore(encoder, zapcore.AddSync(queueWriter{queue, true}), level),
	})}
}

func newEncoder(console bool) zapcore.Encoder {
	encoding := zap.NewProductionEncoderConfig()
	encoding.NameKey = zapcore.OmitKey
	encoding.EncodeTime = zapcore.TimeEncoderOfLayout("2006-01-02T15:04:05.000Z07:00")
	encoding.EncodeDuration = zapcore.StringDurationEncoder
	if !console {
		return zapcore.NewJSONEncoder(encoding)
	}
	encoding.EncodeLevel, encoding.ConsoleSeparator = zapcore.CapitalLevelEncoder, "  "
	return zapcore.NewConsoleEncoder(encoding)
}

const losslessName = "lossless"

// Lossless returns a logger whose callers wait for a slow output, so that it drops
// no line, for as long as [Queue.AllowWaiting] is on.
func Lossless(log *zap.Logger) *zap.Logger { return log.Named(losslessName) }

// A core tells the lines of a Lossless logger from the others.
type core struct {
	zapcore.Core
	lossless zapcore.Core
}

func (c core) With(fields []zap.Field) zapcore.Core {
	return core{c.Core.With(fields), c.lossless.With(fields)}
}

func (c core) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if entry.LoggerName == losslessName {
		return c.lossless.Check(entry, checked)
	}
	return c.Core.Check(entry, checked)
}

type queueWriter struct {
	queue    *Queue
	lossless bool
}

func (w queueWriter) Write(line []byte) (int, error) {
	w.queue.add(line, w.lossless)
	return len(line), nil
}

// printable escapes the control characters beyond ASCII. zap lets them through,
// a client can put them in a path, and a terminal may obey them.
type printable struct{ out io.Writer }

func (p printable) Write(lines []byte) (int, error) {
	var text strings.Builder
	text.Grow(len(lines))
	for line := range strings.Lines(string(lines)) {
		content := strings.TrimSuffix(line, "\n")
		text.WriteString(terminal.Escape(content))
		text.WriteString(line[len(content):])
	}
	n, err := io.WriteString(p.out, text.String())
	return min(n, len(lines)), err
}
