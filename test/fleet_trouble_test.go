//go:build unix

package test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"sluice/test/harness"
	"sluice/test/redistest"
)

const plentifulQuota = `
admin: {listen: "127.0.0.1:0"}
log: {access: off}
limits: [{name: yearly, per: global, algorithm: quota, rate: 1000000/year}]
routes: [{backend: demo, limits: [yearly]}]`

// steadyLoad sends requests that must all be admitted, until stop, which returns their number.
func steadyLoad(t *testing.T, fleet ...*harness.Sluice) (stop func() int) {
	var stopped atomic.Bool
	var admitted atomic.Int64
	var senders sync.WaitGroup
	for i := range 2 * len(fleet) {
		senders.Go(func() {
			for ; !stopped.Load() && !t.Failed(); time.Sleep(10 * time.Millisecond) {
				if status := fleet[i/2].Get("/").Status; status != 200 {
					t.Errorf("a request got %d", status)
				}
				admitted.Add(1)
			}
		})
	}
	stop = func() int {
		stopped.Store(true)
		senders.Wait()
		return int(admitted.Load())
	}
	t.Cleanup(func() { stop() })
	return stop
}

func TestStoppedProcessIsNoOutage(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	s := harness.Start(t, fmt.Sprintf("redis: {url: %q, timeout: 1s}", server.URL())+plentifulQuota)
	orderRedis(t, server, "client", "pause", 60_000, "write")
	answered := make(chan harness.Response)
	go func() { answered <- s.Get("/") }()
	harness.Eventually(t, "a call to be in flight", func() bool {
		return strings.Contains(server.Client.Info(t.Context(), "clients").Val(), "blocked_clients:1")
	})
	s.Signal(syscall.SIGSTOP)
	orderRedis(t, server, "client", "unpause")
	time.Sleep(4500 * time.Millisecond) // past every timeout
	s.Signal(syscall.SIGCONT)
	expectLeft(t, <-answered, "yearly", 1000000-1)
	expectLeft(t, s.Get("/"), "yearly", 1000000-2)
	expectNoOutage(t, s)
}

func TestIdleInstanceSeesRedisFail(t *testing.T) {
	t.Parallel()
	for mode, start := range map[string]func(*testing.T) (url string, lose func()){
		"single": func(t *testing.T) (string, func()) {
			server := redistest.Start(t)
			return server.URL(), server.Pause
		},
		"sentinel": func(t *testing.T) (string, func()) {
			group := redistest.StartSentinel(t)
			return group.URL(), func() { group.Replica.Kill(); group.Master.Kill() }
		},
		"cluster": func(t *testing.T) (string, func()) {
			cluster := redistest.StartCluster(t, 0)
			return cluster.URL(), cluster.Masters[1].Kill
		},
	} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			url, lose := start(t)
			s := harness.Start(t, fmt.Sprintf("redis: {mode: %s, url: %q, timeout: 500ms}", mode, url)+plentifulQuota)
			metrics := func() string { return s.Get(s.AdminURL + "/metrics").Body }
			up := fmt.Sprintf("sluice_store_up{store=%q} ", mode)
			harness.Eventually(t, "the store to be up", func() bool { return strings.Contains(metrics(), up+"1") })
			lose()
			lost := time.Now()
			s.WaitLog("redis is down")
			t.Logf("down after %s", time.Since(lost))
			for _, want := range []string{up + "0", "sluice_store_shards_down 1", "sluice_store_decisions_total 0"} {
				if !strings.Contains(metrics(), want) {
					t.Errorf("the metrics lack %s", want)
				}
			}
		})
	}
}
