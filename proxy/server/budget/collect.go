package budget

import (
	"runtime"
	"sync"
)

// minGarbage keeps a small budget from causing one collection after another.
const minGarbage = 32 << 20

// garbage is the memory of evicted connections. Left to its own pace, the collector
// would let a flood's garbage grow as large as the budget, on top of it.
// Only the one round of evictions that is running uses it.
type garbage struct {
	bytes      int64 // since the last collection that this started
	collecting sync.WaitGroup
}

// add starts a collection once the garbage is a quarter of the limit on memory. It first waits
// for the previous one, which holds up a flood that makes garbage faster than it is collected.
func (g *garbage) add(bytes, limit int64) {
	if g.bytes += bytes; g.bytes >= max(limit/4, minGarbage) {
		g.bytes = 0
		g.collecting.Wait()
		g.collecting.Go(runtime.GC)
	}
}
