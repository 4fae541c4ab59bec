package proxy

import (
	"sync/atomic"
	"time"

	"go.uber.org/zap"
)

const linesPerSecond = 20

// A lineCap keeps a flood from becoming a flood of log lines. It lets a
// second's first lines through, and then logs how many it left out.
type lineCap struct {
	log     *zap.Logger
	message string
	seen    atomic.Int64
}

func (c *lineCap) allow() bool {
	n := c.seen.Add(1)
	if n == 1 {
		time.AfterFunc(time.Second, c.flush)
	}
	return n <= linesPerSecond
}

func (c *lineCap) flush() {
	if n := c.seen.Swap(0) - linesPerSecond; n > 0 {
		c.log.Info(c.message, zap.Int64("count", n))
	}
}
