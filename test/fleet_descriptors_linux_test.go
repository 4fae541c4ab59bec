package test

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"sluice/test/harness"
	"sluice/test/redistest"
)

// The limit is lowered under the running process, so no budget for connections is of any help.
func TestNoDescriptorsLeftIsNoOutage(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	s := harness.Start(t, harness.RedisYAML("single", server.URL())+plentifulQuota)
	expectLeft(t, s.Get("/"), "yearly", 1000000-1) // the client keeps this connection
	setLimit := func(descriptors int) {
		if err := unix.Prlimit(s.PID(), unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: uint64(descriptors), Max: 1024}, nil); err != nil {
			t.Fatal(err)
		}
	}
	firstFree := 0
	for err := error(nil); err == nil; firstFree++ {
		_, err = os.Lstat(fmt.Sprintf("/proc/%d/fd/%d", s.PID(), firstFree+1))
	}
	setLimit(firstFree)

	// To recover from a real outage takes a new connection while the old ones are open.
	orderRedis(t, server, "config", "set", "maxmemory", 1)
	requireStatus(t, "in the outage", s.Get("/"), 200)
	orderRedis(t, server, "config", "set", "maxmemory", 0)
	s.WaitLog("redis is back")
	harness.Eventually(t, "the owed unit", func() bool {
		value, _ := server.Client.Get(t.Context(), server.Client.Keys(t.Context(), "sluice:1q*").Val()[0]).Bytes()
		return string(value[:8]) == "\x00\x00\x00\x00\x00\x00\x00\x40" // 2, as a double
	})
	expectLeft(t, s.Get("/"), "yearly", 1000000-3)
}
