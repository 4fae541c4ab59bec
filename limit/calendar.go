package limit

import (
	"time"
	_ "time/tzdata" // the image has no zone files

	"sluice/limit/internal/script"
)

// periodsAround returns the starts of the quota's periods around t.
func (l *Limit) periodsAround(t time.Time) *script.Periods {
	now := float64(t.UnixMicro())
	if b := l.calendar.Load(); b != nil && b[2] <= now && now < b[3] {
		return b
	}
	var b script.Periods
	t = t.In(l.spec.Timezone)
	for i, at := 2, t; i >= 0; i-- {
		at = l.spec.Rate.periodStart(at)
		b[i] = float64(at.UnixMicro())
		at = at.Add(-time.Second)
	}
	for i, at := 3, t; i < len(b); i++ {
		at = l.spec.Rate.periodEnd(at)
		b[i] = float64(at.UnixMicro())
	}
	l.calendar.Store(&b)
	return &b
}

// periodStart returns the first instant of the calendar period that holds t.
func (r Rate) periodStart(t time.Time) time.Time {
	return r.edge(t, -1).Add(time.Second)
}

// periodEnd returns the first instant of the next period.
func (r Rate) periodEnd(t time.Time) time.Time { return r.edge(t, +1) }

// edge returns the nearest whole second in the given direction that is outside
// t's period. It searches, because time.Date is ambiguous where a zone skips or
// repeats midnight.
func (r Rate) edge(t time.Time, direction int64) time.Time {
	t = t.Truncate(time.Second)
	period := r.periodOf(t)
	inside, outside := time.Duration(0), 3*r.span()
	for outside-inside > time.Second {
		middle := ((inside + outside) / 2).Truncate(time.Second)
		if r.periodOf(t.Add(time.Duration(direction*int64(middle)))) == period {
			inside = middle
		} else {
			outside = middle
		}
	}
	return t.Add(time.Duration(direction * int64(outside)))
}

// periodOf numbers the calendar period that holds t, in t's zone.
func (r Rate) periodOf(t time.Time) int64 {
	if r.Months > 0 {
		return int64((t.Year()*12 + int(t.Month()) - 1) / r.Months)
	}
	_, offset := t.Zone()
	seconds := int64(r.Period / time.Second)
	if r.Period < day {
		// Whole periods of the offset drop out, so an hour that the clock repeats counts anew.
		return (t.Unix() + (int64(offset)%seconds+seconds)%seconds) / seconds
	}
	const sinceMonday = 3 * 24 * 60 * 60 // the Unix epoch is a Thursday
	return (t.Unix() + int64(offset) + sinceMonday) / seconds
}
