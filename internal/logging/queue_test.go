package logging

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
)

// An output takes nothing until open is closed, and then as many bytes as it has room for.
type output struct {
	open chan struct{}
	room int
	text strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	<-o.open
	n, _ := o.text.Write(p[:min(len(p), o.room)])
	if o.room -= n; n < len(p) {
		return n, syscall.ENOSPC
	}
	return n, nil
}

func newOutput(room int) (*output, Log) {
	o := &output{open: make(chan struct{}), room: room}
	return o, New(o, false, zap.InfoLevel)
}

var kilobyte = strings.Repeat("x", 1000)

func TestAStuckOutputLosesOnlyCountedLines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const lines = 10 * maxQueued / 1000
		out, log := newOutput(1 << 30)
		for range lines {
			log.Info(kilobyte)
		}
		start := time.Now()
		if log.Flush(t.Context()); time.Since(start) != stuckAfter {
			t.Errorf("Flush took %s", time.Since(start))
		}
		close(out.open)
		log.Flush(t.Context())
		text := out.text.String()
		written := strings.Count(text, kilobyte)
		if len(text) > 2*(maxQueued+2000) || written+int(log.Dropped()) != lines || !strings.Contains(text, fmt.Sprintf(`"count":%d}`, lines-written)) {
			t.Errorf("%d lines written in %d bytes, and %d dropped", written, len(text), log.Dropped())
		}
	})
}

func TestLosslessLinesWaitAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const lines = 3000
		out, log := newOutput(1 << 30)
		log.AllowWaiting(true)
		go func() {
			for range lines {
				Lossless(log.Logger).Info(kilobyte)
			}
		}()
		time.Sleep(time.Minute)
		log.Info("reloaded")
		close(out.open)
		time.Sleep(time.Minute)
		log.Flush(t.Context())
		if text := out.text.String(); strings.Count(text, kilobyte) != lines || !strings.Contains(text, "reloaded") || log.Dropped() != 0 {
			t.Errorf("%d lines written, and %d dropped", strings.Count(text, kilobyte), log.Dropped())
		}
	})
}

func TestWritingResumesOnALineOfItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out, log := newOutput(5)
		close(out.open)
		for _, message := range []string{"cut", "lost"} {
			log.Info(message)
			log.Flush(t.Context())
		}
		out.room = 1000
		log.Info("back")
		log.Flush(t.Context())
		lines := strings.Split(out.text.String(), "\n")
		if len(lines) != 4 || lines[0] != `{"lev` || !strings.HasSuffix(lines[1], `"back"}`) || !strings.HasSuffix(lines[2], `"count":2}`) {
			t.Errorf("logged %q", lines)
		}
	})
}
