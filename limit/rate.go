package limit

import (
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	day  = 24 * time.Hour
	week = 7 * day

	// maxUnits bounds counts and bursts, so that they stay exact in Lua's doubles.
	maxUnits = 1_000_000_000_000
	// unlimitedUnits is the capacity of an unlimited quota: about the most that a double counts exactly.
	unlimitedUnits = 9_000_000_000_000_000
	// maxSpan bounds periods, bans and waits.
	maxSpan = 10 * 366 * day
)

// A Rate is a count for each period.
type Rate struct {
	Count  float64
	Period time.Duration
	Months int // a calendar month (1) or year (12), in place of Period; for quotas only
	// Unlimited makes a quota count and never refuse. Count is then the largest there can be.
	Unlimited bool
}

// A unit is a period that has a name.
type unit struct {
	short, long string
	aliases     []string
	period      time.Duration
	months      int
}

var units = []unit{
	{short: "year", long: "year", aliases: []string{"y", "yr", "yrs"}, months: 12},
	{short: "month", long: "month", aliases: []string{"mo", "mon"}, months: 1},
	{short: "week", long: "week", aliases: []string{"w", "wk"}, period: week},
	{short: "day", long: "day", aliases: []string{"d"}, period: day},
	{short: "h", long: "hour", aliases: []string{"hr", "hrs"}, period: time.Hour},
	{short: "min", long: "minute", aliases: []string{"m", "mins"}, period: time.Minute},
	{short: "s", long: "second", aliases: []string{"sec", "secs"}, period: time.Second},
	{short: "ms", long: "millisecond", period: time.Millisecond},
}

const numberPattern = `\d{1,3}(?:,\d{3})+|\d[\d_]*(?:\.\d{1,6})?|\.\d{1,6}`

var (
	ratePattern   = regexp.MustCompile(`^(unlimited|` + numberPattern + `)\s*(?:r|reqs?|requests?)?\s*(?:/|per)\s*(.+)$`)
	periodPattern = regexp.MustCompile(`^(` + numberPattern + `)?\s*([a-z]+)$`)
	barePattern   = regexp.MustCompile(`^(?:` + numberPattern + `)$`)
)

// ParseRate reads the usual spellings of COUNT/PERIOD: "10/s", "0.5/s", "5/15m",
// "10_000/day", "10r/s", "100 per minute", "unlimited/month".
func ParseRate(text string) (Rate, error) {
	s := strings.ToLower(strings.Join(strings.Fields(text), " "))
	if s == "unlimited" {
		return Rate{}, fmt.Errorf("%q has no period to count by: write unlimited/month", text)
	}
	if barePattern.MatchString(s) {
		return Rate{}, fmt.Errorf("%q has no period: write %s/s or %s/min", text, s, s)
	}
	parts := ratePattern.FindStringSubmatch(s)
	if parts == nil || strings.HasPrefix(s, "0,") {
		return Rate{}, fmt.Errorf("%q is not a rate: write COUNT/PERIOD, such as 10/s, 100/min or 5/15m", text)
	}
	if barePattern.MatchString(parts[2]) {
		return Rate{}, fmt.Errorf("the period in %q has no unit: write %s/%ss", text, parts[1], parts[2])
	}
	rate, ok := parsePeriod(parts[2])
	if !ok {
		return Rate{}, fmt.Errorf("%q has an unknown period: use s, min, hour, day, week, month, year, or a span such as 15m", text)
	}
	if rate.Count = parseNumber(parts[1]); parts[1] == "unlimited" {
		rate.Count, rate.Unlimited = maxUnits, true
	}
	if problem := rate.problem(); problem != "" {
		return Rate{}, fmt.Errorf("%q %s", text, problem)
	}
	return rate, nil
}

// parseNumber reads a match of numberPattern. One out of range comes out infinite.
func parseNumber(s string) float64 {
	n, _ := strconv.ParseFloat(strings.NewReplacer("_", "", ",", "").Replace(s), 64)
	return n
}

func parsePeriod(s string) (Rate, bool) {
	parts := periodPattern.FindStringSubmatch(s)
	if parts == nil {
		d, err := time.ParseDuration(strings.ReplaceAll(s, " ", ""))
		return Rate{Period: d}, err == nil
	}
	n := 1.0
	if parts[1] != "" {
		n = parseNumber(parts[1])
	}
	for _, u := range units {
		if !u.named(parts[2]) {
			continue
		}
		if u.months > 0 {
			return Rate{Months: u.months}, n == 1
		}
		span := min(n*float64(u.period), float64(2*maxSpan))
		return Rate{Period: time.Duration(span).Round(time.Microsecond)}, true
	}
	return Rate{}, false
}

func (u unit) named(name string) bool {
	return name == u.short || name == u.long || name == u.long+"s" || slices.Contains(u.aliases, name)
}

// problem says what puts the rate out of range, or is empty.
func (r Rate) problem() string {
	switch {
	case !(r.Count >= 1e-6):
		return "admits nothing: the count must be above 0"
	case r.Count > maxUnits:
		return "is too large: the count can be at most 1_000_000_000_000"
	case r.Months == 1, r.Months == 12:
		return ""
	case r.Months != 0, r.Period < time.Millisecond, r.Period > maxSpan, r.Period%time.Millisecond != 0:
		return "needs a period of whole milliseconds, from 1ms to ten years"
	}
	if count, seconds := r.per(time.Second); !count.IsInt64() || !seconds.IsInt64() {
		return "has too many digits: round the count"
	}
	return ""
}

// String gives the rate in a form that ParseRate reads back.
func (r Rate) String() string {
	n, u := r.inUnits()
	if n == 1 {
		return r.count() + "/" + u.short
	}
	return fmt.Sprintf("%s/%d%s", r.count(), n, u.short)
}

// Whole returns a count and its seconds as integers: 1 and 2 for 0.5/s, 100 and
// 60 for 100/min. A month counts as 30 days and a year as 365.
func (r Rate) Whole() (count, seconds int64) {
	if r.Count == float64(int64(r.Count)) && r.span()%time.Second == 0 {
		return int64(r.Count), int64(r.span() / time.Second)
	}
	c, s := r.per(time.Second)
	return c.Int64(), s.Int64()
}

// per gives the rate as a fraction in lowest terms: count units in so many steps.
func (r Rate) per(step time.Duration) (count, steps *big.Int) {
	ratio, _ := new(big.Rat).SetString(strconv.FormatFloat(r.Count, 'f', 6, 64))
	ratio.Mul(ratio, big.NewRat(int64(step), int64(r.span())))
	return ratio.Num(), ratio.Denom()
}

func (r Rate) span() time.Duration {
	switch r.Months {
	case 1:
		return 30 * day
	case 12:
		return 365 * day
	}
	return r.Period
}

func (r Rate) count() string {
	if r.Unlimited {
		return "unlimited"
	}
	return strconv.FormatFloat(r.Count, 'f', -1, 64)
}

// inUnits gives the period in the largest unit that divides it.
func (r Rate) inUnits() (int64, unit) {
	for _, u := range units {
		if u.months > 0 && u.months == r.Months {
			return 1, u
		}
		if u.period > 0 && r.Period%u.period == 0 {
			return int64(r.Period / u.period), u
		}
	}
	return r.Period.Milliseconds(), units[len(units)-1]
}
