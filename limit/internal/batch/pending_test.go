//go:build unix

package batch

import (
	"os"
	"runtime"
	"sync/atomic"
	"testing"
	"time"
)

// It is not parallel, as it takes the process down to one thread.
func TestPendingWorkWaitsForConnectionsThatTheRuntimeHasNotSeen(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	b, err := NewPendingWork()
	equal(t, "error", err, nil)
	const connections = 450
	var served atomic.Int32
	var clients []*os.File
	for range connections {
		out, in, err := os.Pipe()
		equal(t, "error", err, nil)
		t.Cleanup(func() { _, _ = out.Close(), in.Close() })
		clients = append(clients, in)
		go func() {
			for buffer := make([]byte, 1); ; served.Add(1) {
				if _, err := out.Read(buffer); err != nil {
					return
				}
			}
		}()
	}
	// A wait may end early while a reader is not yet asleep, which a timeout's many ticks allow for.
	var whole int
	for round := range int32(TicksPerTimeout) {
		for _, c := range clients {
			_, _ = c.Write([]byte{0})
		}
		b.Wait()
		// Those that the runtime takes from the kernel together may run in any order.
		if served.Load()-round*connections >= connections-128 {
			whole++
		}
		for served.Load() < (round+1)*connections {
			time.Sleep(time.Millisecond)
		}
	}
	if whole < TicksPerTimeout/2 {
		t.Errorf("only %d of %d waits outlasted the connections", whole, TicksPerTimeout)
	}
	b.Close()
	b.Wait() // must not hang
}
