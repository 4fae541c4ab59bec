package answer

import "strconv"

// A unit is a span that people count in.
type unit struct {
	seconds int64
	name    string
}

var (
	second = unit{1, " second"}
	minute = unit{60, " minute"}
	hour   = unit{60 * 60, " hour"}
	day    = unit{24 * 60 * 60, " day"}
)

// appendAdvice says when to come back, rounded up so that nobody is early.
func appendAdvice(b []byte, seconds int64) []byte {
	large, small := second, second
	switch {
	case seconds > 2*day.seconds:
		large, small = day, hour
	case seconds > 2*hour.seconds:
		large, small = hour, minute
	case seconds > 2*minute.seconds:
		large, small = minute, minute
	}
	seconds = (seconds + small.seconds - 1) / small.seconds * small.seconds
	b = large.appendCount(append(b, "Try again in "...), seconds)
	if rest := seconds % large.seconds; rest > 0 {
		b = small.appendCount(append(b, " and "...), rest)
	}
	return append(b, '.')
}

func (u unit) appendCount(b []byte, seconds int64) []byte {
	count := seconds / u.seconds
	if b = append(strconv.AppendInt(b, count, 10), u.name...); count != 1 {
		b = append(b, 's')
	}
	return b
}
