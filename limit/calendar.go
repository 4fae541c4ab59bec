package limit

import (
	"slices"
	"time"
	_ "time/tzdata" // the image has no zone files

	"sluice/limit/internal/script"
)

// A calendar divides time into a quota's periods.
type calendar struct {
	Rate
	first firstDay
}

// periodKind numbers the periods that a quota can have, from the shortest. The numbers are stored.
func (r Rate) periodKind() uint8 {
	return uint8(1 + slices.Index([]time.Duration{time.Minute, time.Hour, day, week, 30 * day, 365 * day}, r.span()))
}

// periodsAround returns the starts of the quota's periods around t.
func (l *Limit) periodsAround(t time.Time) *script.Periods {
	now := float64(t.UnixMicro())
	if b := l.calendar.Load(); b != nil && b[2] <= now && now < b[3] {
		return b
	}
	var b script.Periods
	c := calendar{l.spec.Rate, l.firstDay}
	t = t.In(l.spec.Timezone)
	for i, at := 2, t; i >= 0; i-- {
		at = c.periodStart(at)
		b[i] = float64(at.UnixMicro())
		at = at.Add(-time.Second)
	}
	for i, at := 3, t; i < len(b); i++ {
		at = c.periodEnd(at)
		b[i] = float64(at.UnixMicro())
	}
	l.calendar.Store(&b)
	return &b
}

// periodStart returns the first instant of the calendar period that holds t.
func (c calendar) periodStart(t time.Time) time.Time {
	return c.edge(t, -1).Add(time.Second)
}

// periodEnd returns the first instant of the next period.
func (c calendar) periodEnd(t time.Time) time.Time { return c.edge(t, +1) }

// edge returns the nearest whole second in the given direction that is outside
// t's period. It searches, because time.Date is ambiguous where a zone skips or
// repeats midnight.
func (c calendar) edge(t time.Time, direction int64) time.Time {
	t = t.Truncate(time.Second)
	period := c.periodOf(t)
	inside, outside := time.Duration(0), 3*c.span()
	for outside-inside > time.Second {
		middle := ((inside + outside) / 2).Truncate(time.Second)
		if c.periodOf(t.Add(time.Duration(direction*int64(middle)))) == period {
			inside = middle
		} else {
			outside = middle
		}
	}
	return t.Add(time.Duration(direction * int64(outside)))
}

// periodOf numbers the calendar period that holds t, in t's zone.
func (c calendar) periodOf(t time.Time) int64 {
	if c.Months > 0 {
		return int64(c.first.monthsUpTo(t) / c.Months)
	}
	_, offset := t.Zone()
	seconds := int64(c.Period / time.Second)
	if c.Period < day {
		// Whole periods of the offset drop out, so an hour that the clock repeats counts anew.
		return (t.Unix() + (int64(offset)%seconds+seconds)%seconds) / seconds
	}
	const sinceMonday = 3 * 24 * 60 * 60 // the Unix epoch is a Thursday
	return (t.Unix() + int64(offset) + sinceMonday) / seconds
}
