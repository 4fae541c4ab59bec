package replay

import (
	"math"
	"math/bits"
)

// A refillRate is a token bucket's rate: count units in so many seconds.
type refillRate struct{ count, seconds int64 }

// refilled returns the whole units that a span of microseconds refills.
func (p refillRate) refilled(span int64) int64 {
	hi, lo := bits.Mul64(uint64(span), uint64(p.count))
	if hi >= uint64(p.seconds) {
		return math.MaxInt64
	}
	millionths, _ := bits.Div64(hi, lo, uint64(p.seconds))
	return int64(millionths / 1e6)
}

// An unlimitedBucket is a token bucket that never refuses, and only records how
// many tokens are missing from it. The most that are ever missing is the smallest
// burst with which a real bucket would have admitted every request.
//
// It stores the units spent since the bucket was last full, so that rounding
// errors cannot add up.
type unlimitedBucket struct {
	scope string // as in limit.Charge
	since int64  // Unix microseconds
	spent int64
}

// missing returns the tokens that have not been refilled yet, rounded up.
func (b *unlimitedBucket) missing(p refillRate, now int64) int64 {
	return max(0, b.spent-p.refilled(now-b.since))
}

// spend returns the burst that a request needs. That depends on the units reserved
// for it, while what stays missing afterwards is what it was really charged.
func (b *unlimitedBucket) spend(p refillRate, now, reserved, charged int64) int64 {
	missing := b.missing(p, now)
	if missing == 0 {
		b.since, b.spent = now, 0
	}
	b.spent = min(b.spent+charged, math.MaxInt64/2)
	return missing + reserved
}
