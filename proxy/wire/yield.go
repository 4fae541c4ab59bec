package wire

import "runtime"

const maxYieldingWrite = 8 << 10

// YieldBeforeWrite lets the other goroutines that are ready go first, so that a busy process
// makes its writes in a row. That keeps the kernel's code in the CPU's cache, and
// measured over 10% more requests a second. An idle process has nothing to wait for.
// A large write goes at once, while its own bytes are still in that cache.
func YieldBeforeWrite(size int) {
	if size <= maxYieldingWrite {
		runtime.Gosched()
	}
}
