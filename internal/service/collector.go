package service

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// headroom is how much the heap may always grow between collections. A proxy
	// keeps little and allocates fast, so by default it collects many times a second.
	headroom = 48 << 20
	// runtimeFloor is the runtime's own floor at 100 percent. It scales with the percentage.
	runtimeFloor = 4 << 20
)

// TuneCollector sets the collector's percentage as the heap changes,
// unless the operator chose one with GOGC. GOMEMLIMIT still caps the heap.
func TuneCollector() {
	if os.Getenv("GOGC") == "" {
		current := retune(0)
		// A cleanup after each collection would be exact, but runs seconds late on a busy machine.
		go func() {
			for range time.Tick(50 * time.Millisecond) {
				current = retune(current)
			}
		}()
	}
}

// retune returns the percentage in force.
func retune(current int) int {
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"},
		{Name: "/gc/scan/heap:bytes"},
		{Name: "/gc/scan/stack:bytes"},
		{Name: "/gc/scan/globals:bytes"},
	}
	metrics.Read(samples)
	size := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	// Setting the percentage stops the world, so a small change is not worth it.
	if next := collectorPercent(size(0), size(1), size(2)+size(3)); next < current*9/10 || next > current*11/10 {
		current = next
		debug.SetGCPercent(current)
	}
	return current
}

// collectorPercent lets the heap grow by the headroom or, if that is more, by what
// a collection has to scan: the bytes that hold pointers, and the roots. A large
// store of buckets holds none, so it costs little to collect it after it has
// grown by a quarter, where the default lets it double.
func collectorPercent(live, withPointers, roots int64) int {
	growth := max(headroom, min(withPointers, live)+roots, live/4)
	return int(min(100*growth/max(live+roots, 1), 100*headroom/runtimeFloor))
}
