package limit

import (
	"math/big"
	"slices"
	"strconv"
	"time"
)

// The model is the limiter as the manual describes it, in exact arithmetic, one
// request at a time, with no keys, expiry or batches. Time only goes forward.
type model struct {
	now     time.Time
	buckets map[modelKey]*modelBucket
}

type modelKey struct{ name, client string }

type modelBucket struct {
	spec Spec
	// A token or leaky bucket:
	level  *big.Rat // as of `at`; nil before the first request
	at     time.Time
	fullAt time.Time
	kept   time.Time // until when a waiting client's bucket is remembered
	// The charges that can still be given back. They are the whole state of the other algorithms.
	spent []*modelSpend

	banned, quiet time.Time // until
	// What a ban by a settlement rests on: charges, and the units of them whose refund lifts it.
	grounds []*modelSpend
	short   int64
}

type modelSpend struct {
	at     time.Time
	cost   int64
	usedUp bool
}

func (m *model) bucket(c Charge) *modelBucket {
	k := modelKey{c.Limit.Name(), c.Client}
	if m.buckets[k] == nil {
		m.buckets[k] = &modelBucket{}
	}
	b := m.buckets[k]
	b.spec = c.Limit.Spec()
	b.age(m.now)
	return b
}

func (b *modelBucket) perMicro() *big.Rat {
	rate, _ := new(big.Rat).SetString(strconv.FormatFloat(b.spec.Rate.Count, 'f', -1, 64))
	return rate.Quo(rate, whole(b.spec.Rate.Period.Microseconds()))
}

// drainTime is how long so many units take to drain, rounded up.
func (b *modelBucket) drainTime(units *big.Rat) time.Duration {
	if units.Sign() <= 0 {
		return 0
	}
	return time.Duration(-floorOf(new(big.Rat).Neg(new(big.Rat).Quo(units, b.perMicro())))) * time.Microsecond
}

func (b *modelBucket) age(now time.Time) {
	gone := func(*modelSpend) bool { return false }
	switch b.spec.Algorithm {
	case TokenBucket, LeakyBucket:
		if b.level != nil && b.level.Sign() > 0 {
			b.fullAt = b.at.Add(b.drainTime(b.level))
			b.level = minus(b.level, new(big.Rat).Mul(b.perMicro(), whole(now.Sub(b.at).Microseconds())))
		}
		if b.at = now; b.level != nil && b.level.Sign() <= 0 {
			b.level, b.spent = whole(0), nil
			if now.Sub(b.fullAt) >= time.Hour && !now.Before(b.kept) {
				b.level = nil
			}
		}
	case SlidingWindow:
		gone = func(s *modelSpend) bool { return now.Sub(s.at) >= b.spec.Rate.Period }
	case Quota:
		gone = func(s *modelSpend) bool { return !now.Before(b.periodEnd(s.at)) }
	case Concurrency:
		gone = func(s *modelSpend) bool { return now.Sub(s.at) >= leaseTerm }
	}
	b.spent = slices.DeleteFunc(b.spent, gone)
}

// periodEnd knows UTC only; the calendar's own tests cover the zones.
func (b *modelBucket) periodEnd(t time.Time) time.Time {
	if b.spec.Rate.Months == 1 {
		return time.Date(t.UTC().Year(), t.UTC().Month()+1, 1, 0, 0, 0, 0, time.UTC)
	}
	return t.Truncate(b.spec.Rate.Period).Add(b.spec.Rate.Period) // the zero time is a Monday
}

func (b *modelBucket) currentLevel() *big.Rat {
	switch {
	case b.level != nil:
		return b.level
	case b.spec.Initial != nil:
		return whole(b.spec.Burst - *b.spec.Initial)
	}
	return whole(0)
}

// look gives the wait and delay of a charge, and the state without it.
func (b *modelBucket) look(now time.Time, capacity, cost int64) (wait, delay time.Duration, s State) {
	if b.spec.Algorithm == TokenBucket || b.spec.Algorithm == LeakyBucket {
		level := b.currentLevel()
		delay = b.drainTime(minus(level, whole(capacity-cost)))
		wait = max(0, delay-b.spec.MaxWait)
		if b.spec.Algorithm == LeakyBucket {
			delay = b.drainTime(level)
		}
		return wait, delay, State{Remaining: max(0, floorOf(minus(whole(capacity), level))), Reset: b.drainTime(level)}
	}
	left := capacity
	for _, spend := range b.spent {
		left -= spend.cost
	}
	s.Remaining = max(0, left)
	for _, spend := range b.spent {
		switch b.spec.Algorithm {
		case SlidingWindow:
			s.Reset = spend.at.Add(b.spec.Rate.Period).Sub(now)
		case Quota:
			s.Reset = b.periodEnd(now).Sub(now)
		default:
			s.Reset = time.Second
		}
		if left < cost {
			left, wait = left+spend.cost, s.Reset
		}
	}
	return wait, 0, s
}

// decide returns the decision, and what each charge spent or nil.
func (m *model) decide(charges []Charge) (*Decision, []*modelSpend) {
	d := &Decision{Allowed: true, States: make([]State, len(charges))}
	shadowsFit := true
	for _, c := range charges {
		if m.peek(c).Refused {
			shadowsFit = shadowsFit && !c.Limit.spec.Shadow
			d.Allowed = d.Allowed && c.Limit.spec.Shadow
		}
	}
	spends := make([]*modelSpend, len(charges))
	for i, c := range charges {
		b := m.bucket(c)
		wait, delay, _ := b.look(m.now, c.Limit.Capacity(), c.Cost)
		if b.level == nil && b.currentLevel().Sign() > 0 {
			b.level = b.currentLevel()
		}
		if d.Allowed && (shadowsFit || !b.spec.Shadow) {
			spends[i] = &modelSpend{at: m.now, cost: c.Cost}
			if !b.spec.CountLater {
				b.spend(spends[i])
			}
			_, _, d.States[i] = b.look(m.now, c.Limit.Capacity(), 0)
			spends[i].usedUp = d.States[i].Remaining < c.Cost
			if !b.spec.Shadow {
				d.Delay = max(d.Delay, delay)
			}
			continue
		}
		if wait > 0 && !b.spec.Refundable && !b.spec.CountLater {
			b.ban(m.now, wait)
		}
		if d.States[i] = m.peek(c); d.States[i].Refused && !b.spec.Shadow {
			d.Wait = max(d.Wait, d.States[i].Reset)
		}
	}
	for i, c := range charges {
		own := d.States[i].Refused && !d.States[i].Banned && d.States[i].Reset == d.Wait
		if b, until := m.bucket(c), m.now.Add(d.Wait+time.Hour).Truncate(time.Second); !d.Allowed && c.startsTooShort() && !own && until.After(b.kept) {
			b.kept = until
		}
	}
	return d, spends
}

func (b *modelBucket) spend(s *modelSpend) {
	b.spent, b.level = append(b.spent, s), minus(b.currentLevel(), whole(-s.cost))
}

func (m *model) peek(c Charge) State {
	b := m.bucket(c)
	wait, _, state := b.look(m.now, c.Limit.Capacity(), c.Cost)
	if m.now.Before(b.banned) {
		return State{Refused: true, Banned: true, Reset: max(wait, b.banned.Sub(m.now))}
	}
	if wait > 0 {
		state.Refused, state.Reset = true, wait
	}
	return state
}

func (b *modelBucket) ban(now time.Time, wait time.Duration) (started bool) {
	if started = b.spec.Ban > 0 && !b.spec.Shadow && !now.Before(b.quiet); started {
		b.banned, b.quiet = now.Add(b.spec.Ban), now.Add(max(b.spec.Ban, wait))
	}
	return started
}

func (m *model) give(c Charge, s *modelSpend) {
	b := m.bucket(c)
	if slices.Contains(b.grounds, s) {
		if b.short -= s.cost; b.short <= 0 {
			b.banned, b.quiet, b.grounds = time.Time{}, time.Time{}, nil
		}
	}
	i := slices.Index(b.spent, s)
	if i < 0 {
		return
	}
	b.spent = slices.Delete(b.spent, i, i+1)
	if b.level = minus(b.level, whole(s.cost)); b.level.Sign() <= 0 {
		b.level, b.fullAt = whole(0), m.now
	}
}

func (m *model) keep(c Charge, s *modelSpend) {
	b := m.bucket(c)
	if b.spec.CountLater {
		b.spend(&modelSpend{at: m.now, cost: c.Cost})
	}
	_, _, state := b.look(m.now, c.Limit.Capacity(), 0)
	if (b.spec.CountLater || b.spec.Refundable && s.usedUp) && state.Remaining < c.Cost && b.ban(m.now, 0) {
		b.grounds, b.short = slices.Clone(b.spent), c.Cost-state.Remaining
		if b.spec.MaxWait > 0 { // it may be in debt
			b.short = c.Cost - floorOf(minus(whole(c.Limit.Capacity()), b.currentLevel()))
		}
	}
}

func whole(n int64) *big.Rat { return big.NewRat(n, 1) }

func minus(a, b *big.Rat) *big.Rat { return new(big.Rat).Sub(a, b) }

func floorOf(r *big.Rat) int64 { return new(big.Int).Div(r.Num(), r.Denom()).Int64() }
