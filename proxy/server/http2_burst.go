package server

import (
	"runtime"

	"sluice/proxy/server/budget"
)

const (
	// smallBurst is how many bytes of frames may be read between two yields.
	smallBurst = 256
	// A frame of 13 bytes can open a stream, which takes about 6 KB before its handler runs.
	burstByteCost = 6 << 10 / 13
	maxBurstCost  = http2Streams * 6 << 10
)

// http2Burst covers the time from reading frames until their streams' handlers have
// started and been charged. net/http opens streams as fast as it can read, so many
// connections together could otherwise fill the memory before any handler runs.
// Only the goroutine that reads the connection uses it.
type http2Burst struct {
	bytes   int64 // read since the last yield
	charged int64
}

// afterRead charges as if all that was read were new streams.
func (b *http2Burst) afterRead(account *budget.Account, n int) (open bool) {
	if b.bytes += int64(n); b.bytes < smallBurst {
		return true
	}
	b.charged = min(b.bytes*burstByteCost, maxBurstCost)
	return account.Add(memory(b.charged))
}

// beforeRead lets the handlers start, and takes that charge back.
func (b *http2Burst) beforeRead(account *budget.Account) {
	if b.charged > 0 {
		runtime.Gosched()
		account.Add(memory(-b.charged))
		*b = http2Burst{}
	}
}
