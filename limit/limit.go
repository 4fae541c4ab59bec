package limit

import (
	"fmt"
	"math/big"
	"strings"
	"sync/atomic"
	"time"

	"sluice/limit/internal/script"
)

// A Limit is a valid Spec, prepared for deciding. It is safe for concurrent use.
type Limit struct {
	spec     Spec
	script   script.Limit
	serial   uint64                         // tells this Limit from all others in the process
	calendar atomic.Pointer[script.Periods] // a quota's, as last worked out
	firstDay firstDay
	variants *variants // nil unless it is a quota by months or years
}

var serials atomic.Uint64

// New checks a Spec and prepares it. Its error joins one *SpecError for each fault.
func New(spec Spec) (*Limit, error) {
	spec = spec.withDefaults()
	if err := spec.validate(); err != nil {
		return nil, err
	}
	l := &Limit{spec: spec, serial: serials.Add(1)}
	l.script.Settings = script.Settings{
		Name: spec.Name, Label: script.Label(spec.Name, ""), Algorithm: uint8(spec.Algorithm),
		Shadow: spec.Shadow, Refundable: spec.Refundable || spec.CountLater, CountLater: spec.CountLater, Ban: spec.Ban,
	}
	switch spec.Algorithm {
	case TokenBucket, LeakyBucket:
		l.script.Capacity = spec.Burst
		gain, unit := spec.Rate.per(time.Microsecond)
		l.script.Params = [6]float64{toFloat(unit), toFloat(gain), micros(spec.MaxWait)}
		if spec.Initial != nil {
			l.script.Params[3] = float64(spec.Burst - *spec.Initial)
		}
	case SlidingWindow:
		l.script.Capacity = int64(spec.Rate.Count)
		l.script.Params[0] = micros(spec.Rate.Period)
	case Quota:
		l.script.Periods, l.script.Calendar = l.periodsAround, fmt.Sprint(spec.Rate, spec.Timezone)
		l.script.Capacity, l.script.PeriodKind = int64(spec.Rate.Count), spec.Rate.periodKind()
		if spec.Rate.Unlimited {
			l.script.Capacity = unlimitedUnits
		}
		if spec.Rate.Months > 0 {
			l.variants = new(variants)
		}
	case Concurrency:
		l.script.Capacity = spec.Max
		l.script.Params[0] = micros(leaseTerm)
	}
	return l, nil
}

// Spec returns the limit's settings, with the defaults filled in.
func (l *Limit) Spec() Spec { return l.spec }

// Name returns the limit's name.
func (l *Limit) Name() string { return l.spec.Name }

// Capacity is the most that a client can spend at once: the burst, the count or the slots.
func (l *Limit) Capacity() int64 { return l.script.Capacity }

// Unlimited reports whether the limit only counts. Its Capacity is then not worth showing.
func (l *Limit) Unlimited() bool { return l.spec.Rate.Unlimited }

// reserved is what admitting a charge of that cost spends.
func (l *Limit) reserved(cost int64) int64 {
	if l.spec.CountLater {
		return 0
	}
	return cost
}

// Describe gives the limit in plain words: "600 at once, then 10 a second".
func (l *Limit) Describe() string {
	s := l.spec
	n, u := s.Rate.inUnits()
	span, pace := u.long, s.Rate.count()+" a "+u.long
	switch {
	case n > 1:
		span = fmt.Sprintf("%d %ss", n, u.long)
		pace = s.Rate.count() + " every " + span
	case u.period == time.Hour:
		pace = s.Rate.count() + " an hour"
	}
	var text string
	switch s.Algorithm {
	case TokenBucket:
		text = fmt.Sprintf("%d at once, then %s", s.Burst, pace)
	case LeakyBucket:
		text = fmt.Sprintf("an even %s, with up to %d in line", pace, s.Burst)
	case SlidingWindow:
		text = fmt.Sprintf("at most %d in any %s", l.script.Capacity, span)
	case Quota:
		text = fmt.Sprintf("%s each %s (%s)", s.Rate.count(), l.firstDay.describe(span), s.Timezone)
	case Concurrency:
		text = fmt.Sprintf("at most %d in flight", s.Max)
	}
	if s.Initial != nil && *s.Initial < s.Burst {
		text += fmt.Sprintf("; a new client starts with %d", *s.Initial)
	}
	if s.MaxWait > 0 {
		text += "; a request waits up to " + brief(s.MaxWait)
	}
	if s.Ban > 0 {
		text += "; going over means a ban of " + brief(s.Ban)
	}
	return text
}

// brief writes a duration without its trailing zero parts: 30m, not 30m0s.
func brief(d time.Duration) string {
	return strings.Replace(strings.Replace(d.String(), "m0s", "m", 1), "h0m", "h", 1)
}

func micros(d time.Duration) float64 { return float64(d.Microseconds()) }

func toFloat(n *big.Int) float64 {
	f, _ := n.Float64()
	return f
}
