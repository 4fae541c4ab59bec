//go:build unix

package limit

import (
	"errors"
	"syscall"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"go.uber.org/zap/zaptest/observer"

	"sluice/test/child"
	"sluice/test/redistest"
)

func TestBlockedLogHoldsNothingUp(t *testing.T) {
	t.Parallel()
	server, r := redistest.Start(t), new(rig)
	core, _ := observer.New(zap.InfoLevel)
	never := make(chan struct{})
	defer close(never)
	log := zap.New(core, zap.Hooks(func(zapcore.Entry) error { <-never; return nil }))
	r.open(t, Options{Redis: &RedisOptions{URL: server.URL(), Timeout: 10 * time.Second}, Log: log})

	quota := one(yearly(t, 5), "a")
	tell(t, server, "config set maxmemory 1")
	r.decide(t, quota)
	tell(t, server, "config set maxmemory 0")
	child.Eventually(t, "the recovery", func() bool { return r.Stats().Up })
	equal(t, "close", r.Close(), nil)
	join(t, RedisOptions{URL: server.URL()}).admits(t, 4, quota)
}

func TestIdleConnectionClosedByRedisIsNoOutage(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	m, quota := join(t, RedisOptions{URL: server.URL()}), one(yearly(t, 5), "a")
	m.decide(t, quota)
	tell(t, server, "client kill type normal")
	m.admits(t, 4, quota)
	equal(t, "outages and fallbacks", m.Stats().Failures+m.Stats().Fallbacks, 0)
}

// It is not parallel, as it leaves the whole process no descriptor.
func TestFailedDialForLackOfDescriptorsAdmitsNothingLocally(t *testing.T) {
	server := redistest.Start(t)
	m, quota := join(t, RedisOptions{URL: server.URL(), Timeout: time.Second}), one(yearly(t, 5), "a")
	m.decide(t, quota)
	tell(t, server, "ping") // which opens the test's own connection
	var limit syscall.Rlimit
	equal(t, "getrlimit", syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit), nil)
	restore := func() { equal(t, "setrlimit", syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit), nil) }
	defer restore()
	equal(t, "setrlimit", syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: limit.Max}), nil)
	tell(t, server, "client kill type normal")

	equal(t, "unavailable", errors.Is(m.Decide([]Charge{quota}, new(Decision)), ErrUnavailable), true)
	restore()
	m.awaitLeft(quota, 4)
	m.said("requests get 503")
	equal(t, "outages and fallbacks", m.Stats().Failures+m.Stats().Fallbacks, 0)
}
