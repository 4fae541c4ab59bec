package limit

import (
	"fmt"
	"sync/atomic"
	"time"
)

// A firstDay is where a quota's months or years start: so many months and days after January 1.
type firstDay struct{ months, days int }

// variants holds a quota for each first day that was asked for, by month and day.
type variants [12][31]atomic.Pointer[Limit]

// StartingOn returns the quota with its months starting on that day, or on the last day
// of a shorter month, and its years in that month. Any other limit is returned as it is,
// and so it is for a date that is out of range. The result shares l's buckets: a count
// goes on until the first such day.
func (l *Limit) StartingOn(month time.Month, day int) *Limit {
	if l.variants == nil || month < time.January || month > time.December || day < 1 || day > 31 {
		return l
	}
	first := firstDay{int(month-1) % l.spec.Rate.Months, day - 1}
	if first == l.firstDay {
		return l
	}
	known := &l.variants[first.months][first.days]
	if known.Load() == nil {
		variant := &Limit{spec: l.spec, script: l.script, serial: serials.Add(1), firstDay: first, variants: l.variants}
		variant.script.Periods, variant.script.Calendar = variant.periodsAround, fmt.Sprint(l.spec.Rate, l.spec.Timezone, first)
		known.CompareAndSwap(nil, variant)
	}
	return known.Load()
}

// monthsUpTo counts the whole months from the first day in year 0 to t, in t's zone.
func (f firstDay) monthsUpTo(t time.Time) int {
	year, month, day := t.Date()
	months := year*12 + int(month-1) - f.months
	if lastDay := time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day(); day < min(f.days+1, lastDay) {
		months--
	}
	return months
}

// describe names a period that starts on this day.
func (f firstDay) describe(period string) string {
	switch {
	case f == firstDay{}:
		return "calendar " + period
	case period == "year":
		return fmt.Sprintf("year from %s %d", time.Month(f.months+1), f.days+1)
	}
	return fmt.Sprintf("month from day %d", f.days+1)
}
