package logformat

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// latest bounds a line's time: microseconds stay exact in the script's doubles until 2255.
var latest = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()

// maxDuration is longer than any real request, and short enough that sums do not overflow.
const maxDuration = 30 * 24 * time.Hour

// Each of these layouts also takes a fraction of a second. One with no zone is read as UTC.
var (
	commonTimes  = []string{"2/Jan/2006:15:04:05 -0700"}
	isoTimes     = []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05 Z0700"}
	haproxyTimes = []string{"2/Jan/2006:15:04:05"}
	w3cTimes     = []string{time.DateTime}
)

// A timeParser remembers the last time that it read, which the next line is likely to repeat.
type timeParser struct {
	text string
	at   int64
}

// set reads a time with a zone, as in the Common format or ISO 8601, into r.
func (p *timeParser) set(r *Request, text string) error {
	if strings.Contains(text, "/") {
		return p.setIn(r, text, commonTimes)
	}
	return p.setIn(r, text, isoTimes)
}

// setIn reads a time in one of the layouts into r.
func (p *timeParser) setIn(r *Request, text string, layouts []string) error {
	for i := 0; text != p.text || text == ""; i++ {
		if i == len(layouts) {
			return errTime
		}
		if t, err := time.ParseInLocation(layouts[i], text, time.UTC); err == nil {
			p.text, p.at = text, t.UnixMicro()
		}
	}
	r.At = p.at
	if strings.Contains(text, ".") {
		r.Flags |= Subsecond
	}
	return nil
}

// setUnixTime reads a time in seconds since 1970.
func (r *Request) setUnixTime(seconds float64) error {
	if !(seconds > 0 && seconds*1e6 < float64(latest)) {
		return errTime
	}
	r.At = int64(math.Round(seconds * 1e6))
	r.Flags |= Subsecond
	return nil
}

// endedAfter says that At holds the end of a request that took so long, and moves it to the arrival.
func (r *Request) endedAfter(d time.Duration) {
	r.Duration = d
	switch {
	case d == Unknown:
		r.Flags |= MayBeEnd
	case d >= time.Second || r.Flags.Has(Subsecond):
		// A shorter duration would only add noise to a time in whole seconds.
		r.At -= d.Microseconds()
	}
}

// parseDuration reads a decimal number of units. It returns Unknown for anything else.
func parseDuration(text string, unit time.Duration) time.Duration {
	if text == "" || !isDigit(text[0]) {
		return Unknown
	}
	n, err := strconv.ParseFloat(text, 64)
	if n *= float64(unit); err != nil || n > float64(maxDuration) {
		return Unknown
	}
	return time.Duration(math.Round(n))
}

// setUpstreamTime reads nginx's $upstream_response_time. That has a number of
// seconds for each backend that was tried, or "-" if none was.
func (r *Request) setUpstreamTime(text string) {
	r.Duration = 0
	for seconds := range strings.FieldsFuncSeq(text, func(c rune) bool { return c == ' ' || c == ',' || c == ':' }) {
		r.Duration = min(maxDuration, r.Duration+max(0, parseDuration(seconds, time.Second)))
	}
}
