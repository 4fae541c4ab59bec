//go:build unix

package limit

import (
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"sluice/internal/redisconn"
	"sluice/test/child"
	"sluice/test/redistest"
)

func TestSharedClientLeavesDecisionsAlone(t *testing.T) {
	t.Parallel()
	server, ctx := redistest.Start(t), t.Context()
	options := RedisOptions{URL: server.URL(), Timeout: 10 * time.Second, OnFailure: FailDeny}
	conn, err := redisconn.Open(options.ConnOptions())
	equal(t, "error", err, nil)
	defer conn.Close()
	r := new(rig)
	r.open(t, Options{Redis: &options, Conn: conn})

	shared, err := conn.Client(ctx)
	equal(t, "error", err, nil)
	for range 40 {
		go shared.BLPop(ctx, time.Minute, conn.Prefix()+"nothing")
	}
	child.Eventually(t, "the shared pool to be full", func() bool {
		return strings.Contains(server.Client.Info(ctx, "clients").Val(), "blocked_clients:16")
	})
	r.admits(t, 3, one(yearly(t, 3), "a"))

	equal(t, "reconnect", r.redis.Reconnect(), nil)
	replaced, _ := conn.Client(ctx)
	equal(t, "replaced with the limiter's", replaced != shared, true)
	conn.Discard(shared)
	same, _ := conn.Client(ctx)
	equal(t, "kept when an old one is discarded", same, replaced)
	conn.Discard(replaced)

	equal(t, "close", r.Close(), nil)
	equal(t, "outages", r.Stats().Failures, 0)
	last, err := conn.Client(ctx)
	equal(t, "error after the limiter closed", err, nil)
	equal(t, "a new client works", last != replaced && last.Ping(ctx).Err() == nil, true)
	conn.Close()
	_, err = conn.Client(ctx)
	equal(t, "error after Close", err, redis.ErrClosed)
}
