package limit

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"sluice/scripts"
)

// An Algorithm is a way of counting.
type Algorithm uint8

// The algorithms.
const (
	TokenBucket   Algorithm = scripts.TokenBucket
	LeakyBucket   Algorithm = scripts.LeakyBucket
	SlidingWindow Algorithm = scripts.SlidingWindow
	Quota         Algorithm = scripts.Quota
	Concurrency   Algorithm = scripts.Concurrency
)

// maxWindow bounds the log of a sliding window.
const maxWindow = 100_000

// settingsOf lists, for each algorithm, the settings that only some algorithms take.
var settingsOf = [len(scripts.Algorithms)][]string{
	TokenBucket:   {"rate", "burst", "initial", "max_wait", "ban", "refund_on", "count_on"},
	LeakyBucket:   {"rate", "burst", "ban", "refund_on", "count_on"},
	SlidingWindow: {"rate", "ban", "refund_on", "count_on"},
	Quota:         {"rate", "timezone", "ban", "refund_on", "count_on"},
	Concurrency:   {"max"},
}

// String gives the algorithm's name in the config.
func (a Algorithm) String() string { return scripts.Algorithms[a].Name }

// ParseAlgorithm is the inverse of String.
func ParseAlgorithm(name string) (Algorithm, error) {
	var names []string
	for a, known := range scripts.Algorithms {
		if known.Name == name {
			return Algorithm(a), nil
		}
		names = append(names, known.Name)
	}
	return 0, fmt.Errorf("%q is not an algorithm: use one of %s", name, strings.Join(names, ", "))
}

// A Spec describes a limit. A setting that the algorithm does not take stays zero.
type Spec struct {
	// Name owns the state: limits of one name and algorithm share their buckets,
	// whatever their sizes.
	Name      string
	Algorithm Algorithm
	Rate      Rate

	Burst    int64          // a bucket's size; by default the count in Rate, at least 1
	Initial  *int64         // a new token bucket's tokens; by default Burst
	MaxWait  time.Duration  // how long a token bucket may hold a request rather than refuse it
	Timezone *time.Location // of a quota's calendar; by default UTC
	Max      int64          // the slots of a concurrency limit

	Shadow     bool          // count and report, but never refuse, delay or ban
	Ban        time.Duration // how long a client that exceeds the limit stays refused
	Refundable bool          // a ban waits for Decision.Settle, since the charge may be given back
	// CountLater admits a request that has room without spending anything. Decision.Settle
	// spends, and starts the ban if that uses the limit up.
	CountLater bool
}

// A SpecError is one fault in a Spec.
type SpecError struct {
	Setting string // as the config spells it
	Problem string
}

func (e *SpecError) Error() string { return e.Setting + ": " + e.Problem }

type faults []error

func (f *faults) add(setting, format string, args ...any) {
	*f = append(*f, &SpecError{setting, fmt.Sprintf(format, args...)})
}

func (s Spec) withDefaults() Spec {
	if s.Burst == 0 && (s.Algorithm == TokenBucket || s.Algorithm == LeakyBucket) {
		s.Burst = int64(max(1, min(s.Rate.Count, maxUnits)))
	}
	if s.Timezone == nil && s.Algorithm == Quota {
		s.Timezone = time.UTC
	}
	return s
}

func (s Spec) validate() error {
	var f faults
	if s.Name == "" {
		f.add("name", "a limit needs a name")
	}
	if int(s.Algorithm) >= len(scripts.Algorithms) {
		f.add("algorithm", "%d is not an algorithm", uint8(s.Algorithm))
		return errors.Join(f...)
	}
	s.checkSettings(&f)
	if s.Algorithm != Concurrency {
		s.checkRate(&f)
	} else if s.Max == 0 {
		f.add("max", "concurrency needs max, the number of requests in flight, such as max: 10")
	}
	return errors.Join(f...)
}

func (s Spec) checkSettings(f *faults) {
	const units, span = "from 1 to 1_000_000_000_000", "from 0s to ten years"
	takes := settingsOf[s.Algorithm]
	check := func(setting string, set, inRange bool, value, bounds string) {
		switch {
		case set && !slices.Contains(takes, setting):
			f.add(setting, "%s does not take %s: remove it, or choose another algorithm", s.Algorithm, setting)
		case set && !inRange:
			f.add(setting, "%s is out of range: use a value %s", value, bounds)
		}
	}
	check("rate", s.Rate != Rate{}, true, "", "")
	check("burst", s.Burst != 0, s.Burst > 0 && s.Burst <= maxUnits, fmt.Sprint(s.Burst), units)
	if s.Initial != nil {
		check("initial", true, *s.Initial >= 0 && *s.Initial <= s.Burst, fmt.Sprint(*s.Initial), fmt.Sprintf("from 0 to burst (%d)", s.Burst))
	}
	check("max_wait", s.MaxWait != 0, s.MaxWait > 0 && s.MaxWait <= maxSpan, s.MaxWait.String(), span)
	check("timezone", s.Timezone != nil, true, "", "")
	check("max", s.Max != 0, s.Max > 0 && s.Max <= maxUnits, fmt.Sprint(s.Max), units)
	check("ban", s.Ban != 0, s.Ban > 0 && s.Ban <= maxSpan, s.Ban.String(), span)
	check("refund_on", s.Refundable, true, "", "")
	check("count_on", s.CountLater, true, "", "")
}

func (s Spec) checkRate(f *faults) {
	r := s.Rate
	calendar := r.Months > 0 || slices.Contains([]time.Duration{time.Minute, time.Hour, day, week}, r.Period)
	switch {
	case r == Rate{}:
		f.add("rate", "%s needs a rate, such as rate: 100/min", s.Algorithm)
	case r.problem() != "":
		f.add("rate", "%s %s", r, r.problem())
	case s.Algorithm != Quota && r.Unlimited:
		f.add("rate", "%s only counts, which is a quota's job: set algorithm: quota, or write a number", r)
	case s.Algorithm == Quota && !calendar:
		f.add("rate", "%s is not a calendar period: a quota is per minute, hour, day, week, month or year; sliding_window takes any span", r)
	case s.Algorithm != Quota && r.Months > 0:
		f.add("rate", "%s is a calendar period: set algorithm: quota, or write %s/%dd", r, r.count(), r.span()/day)
	case s.Algorithm == Quota && r.Count != math.Trunc(r.Count):
		f.add("rate", "%s is a fraction: a quota counts whole requests", r)
	case s.Algorithm == SlidingWindow && r.Count != math.Trunc(r.Count):
		count, seconds := r.Whole()
		f.add("rate", "%s is a fraction: a sliding window counts whole requests, so write %d/%ds", r, count, seconds)
	case s.Algorithm == SlidingWindow && r.Count > maxWindow:
		f.add("rate", "%s is more than the 100_000 that a sliding window logs: use a shorter span, token_bucket or quota", r)
	case float64(s.Burst)/r.Count*float64(r.span()) > float64(3*maxSpan) && s.Burst <= maxUnits:
		f.add("burst", "%d takes more than 30 years to refill at %s: lower it or raise the rate", s.Burst, r)
	}
}
