package token

import (
	"hash/maphash"
	"net/netip"
	"runtime"
	"sync/atomic"
	"time"
)

// An address may fail 100 costly checks at once, and then ten a second.
const (
	failureInterval = 100 * time.Millisecond
	failureBurst    = 100
)

// A throttle bounds the CPU that forged tokens take. Limits cannot do that, since
// a token is checked before it is known which of them apply.
type throttle struct {
	running chan struct{} // holds one value for each check, so that they leave half the cores to other requests

	seed  maphash.Seed
	start time.Time
	// clearAt has, for each hash of an address, the time since start at which its failures are forgotten.
	clearAt [1 << 15]atomic.Int64
}

func newThrottle() *throttle {
	return &throttle{running: make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2)), seed: maphash.MakeSeed(), start: time.Now()}
}

func (t *throttle) slot(addr netip.Addr) *atomic.Int64 {
	if addr.Is6() {
		addr = netip.PrefixFrom(addr, 48).Masked().Addr() // what one site is given
	}
	return &t.clearAt[maphash.Comparable(t.seed, addr.As16())%uint64(len(t.clearAt))]
}

func (t *throttle) allows(addr netip.Addr) bool {
	return time.Duration(t.slot(addr).Load())-time.Since(t.start) <= (failureBurst-1)*failureInterval
}

func (t *throttle) countFailure(addr netip.Addr) {
	for slot := t.slot(addr); ; {
		old := slot.Load()
		if slot.CompareAndSwap(old, max(old, int64(time.Since(t.start)))+int64(failureInterval)) {
			return
		}
	}
}

// run waits for a turn and runs a signature check, unless the address has failed too many by then.
func (t *throttle) run(addr netip.Addr, check func() bool) Result {
	t.running <- struct{}{}
	defer func() { <-t.running }()
	switch {
	case !t.allows(addr):
		return Throttled
	case !check():
		t.countFailure(addr)
		return BadSignature
	}
	return Valid
}
