package logging

import (
	"sync/atomic"
	"time"

	"go.uber.org/zap"
)

// A Cap keeps a flood from becoming a flood of log lines. It lets a period's first
// lines through, and then logs how many it left out.
type Cap struct {
	log     *zap.Logger
	lines   int64
	period  time.Duration
	message string
	seen    atomic.Int64
}

// NewCap allows so many lines in a period. The message goes with the count of the rest.
func NewCap(log *zap.Logger, lines int64, period time.Duration, message string) *Cap {
	return &Cap{log: log, lines: lines, period: period, message: message}
}

// Allow counts a line, and reports whether to write it.
func (c *Cap) Allow() bool {
	n := c.seen.Add(1)
	if n == 1 {
		time.AfterFunc(c.period, c.Flush)
	}
	return n <= c.lines
}

// Flush ends the period.
func (c *Cap) Flush() {
	if n := c.seen.Swap(0) - c.lines; n > 0 {
		c.log.Info(c.message, zap.Int64("count", n))
	}
}
