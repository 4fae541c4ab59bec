package service

import (
	"context"
	"os"

	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"
	"golang.org/x/term"

	"sluice/internal/config"
	"sluice/internal/logging"
)

// newLog logs to standard error.
func newLog(format config.LogFormat, level zap.AtomicLevel) logging.Log {
	console := format == config.LogConsole || format == config.LogAuto && term.IsTerminal(int(os.Stderr.Fd()))
	return logging.New(os.Stderr, console, level)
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
