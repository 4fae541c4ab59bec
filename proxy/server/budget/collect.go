package budget

import (
	"runtime"
	"sync/atomic"
)

// minGarbage keeps a small budget from causing one collection after another.
const minGarbage = 32 << 20

// garbage is the memory of evicted connections. Left to its own pace, the collector
// would let a flood's garbage grow as large as the budget, on top of it.
type garbage struct {
	bytes      atomic.Int64 // since the last collection that this started
	collecting atomic.Bool
}

// add starts a collection once the garbage is a quarter of the limit on memory.
func (g *garbage) add(bytes, limit int64) {
	if g.bytes.Add(bytes) < max(limit/4, minGarbage) || g.collecting.Swap(true) {
		return
	}
	g.bytes.Store(0)
	go func() {
		defer g.collecting.Store(false)
		runtime.GC()
	}()
}
