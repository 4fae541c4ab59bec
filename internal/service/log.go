package service

import (
	"context"
	"io"
	"os"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"golang.org/x/term"

	"sluice/internal/config"
	"sluice/internal/terminal"
)

// newLogger logs to standard error. Lines are written in
// blocks, so that a busy access log costs no system call a request; flush
// writes the last block.
func newLogger(format config.LogFormat, level zap.AtomicLevel) (log *zap.Logger, flush func()) {
	encoding := zap.NewProductionEncoderConfig()
	encoding.EncodeTime = zapcore.TimeEncoderOfLayout("2006-01-02T15:04:05.000Z07:00")
	encoding.EncodeDuration = zapcore.StringDurationEncoder
	encoder := zapcore.NewJSONEncoder(encoding)
	// The wrapper hides the file's Sync, which would wait for the disk after each block.
	var out io.Writer = struct{ io.Writer }{os.Stderr}

	if format == config.LogConsole || format == config.LogAuto && term.IsTerminal(int(os.Stderr.Fd())) {
		encoding.EncodeLevel = zapcore.CapitalLevelEncoder
		encoding.ConsoleSeparator = "  "
		encoder, out = zapcore.NewConsoleEncoder(encoding), printable{os.Stderr}
	}
	buffer := &zapcore.BufferedWriteSyncer{WS: zapcore.AddSync(out), FlushInterval: 50 * time.Millisecond}
	return zap.New(zapcore.NewCore(encoder, buffer, level)), func() { _ = buffer.Stop() }
}

// captureLibraryLogs takes what libraries would print as plain text. It is for
// debugging: go-redis reports every failed dial, where the limiter logs an outage
// once, and net/http quotes whatever stray bytes a backend sends.
func captureLibraryLogs(log *zap.Logger) {
	redis.SetLogger(redisLog{log.Sugar()})
	_, _ = zap.RedirectStdLogAt(log, zap.DebugLevel) // fails only for an unknown level
}

type redisLog struct{ log *zap.SugaredLogger }

func (r redisLog) Printf(_ context.Context, format string, args ...any) {
	r.log.Debugf(format, args...)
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
	_, err := io.WriteString(p.out, text.String())
	return len(lines), err
}
