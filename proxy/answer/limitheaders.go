package answer

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"sluice/limit"
	"sluice/proxy/policy"
)

const (
	headerExpose     = "Access-Control-Expose-Headers"
	limitHeaderNames = "RateLimit, RateLimit-Policy, X-RateLimit-Limit, X-RateLimit-Remaining, X-RateLimit-Reset"
)

// AddLimitHeaders describes the limits that a request met in the headers of its
// backend's response, and lets a page of another origin read them.
func (wr *Writer) AddLimitHeaders(h http.Header, r *http.Request, charges policy.Charges) {
	if wr.setLimitHeaders(h, charges) && r.Header["Origin"] != nil {
		h[headerExpose] = []string{strings.Join(append(h[headerExpose], limitHeaderNames), ", ")}
	}
}

// setLimitHeaders reports whether there were any limits to describe.
func (wr *Writer) setLimitHeaders(h http.Header, charges policy.Charges) bool {
	var tightest *policy.Charge
	b := wr.buffer[:0]
	for i := range charges {
		if c := &charges[i]; wr.LimitHeaders && shown(c) {
			b = append(appendSeparator(b, 0), c.Labels().Policy...)
			if tightest == nil || tighter(&c.State, &tightest.State) {
				tightest = c
			}
		}
	}
	if tightest == nil {
		return false
	}
	stateAt := len(b)
	for i := range charges {
		if c := &charges[i]; shown(c) {
			b = strconv.AppendInt(appendAll(appendSeparator(b, stateAt), c.Rule.Labels.Name, ";a="), c.State.Remaining, 10)
			b = strconv.AppendInt(append(b, ";w="...), resetSeconds(&c.State), 10)
		}
	}
	remainingAt := len(b)
	b = strconv.AppendInt(b, tightest.State.Remaining, 10)
	resetAt := len(b)
	wr.buffer = strconv.AppendInt(b, resetSeconds(&tightest.State), 10)

	// All values are cut from one string and one slice: two allocations in all.
	text := string(wr.buffer)
	v := []string{text[:stateAt], text[stateAt:remainingAt], tightest.Labels().Capacity, text[remainingAt:resetAt], text[resetAt:]}
	h["Ratelimit-Policy"], h["Ratelimit"] = withItems(v[0:1:1], h["Ratelimit-Policy"]), withItems(v[1:2:2], h["Ratelimit"])
	if !backendIsTighter(h["X-Ratelimit-Remaining"], tightest.State.Remaining) {
		h["X-Ratelimit-Limit"], h["X-Ratelimit-Remaining"], h["X-Ratelimit-Reset"] = v[2:3:3], v[3:4:4], v[4:5:5]
	}
	return true
}

// withItems adds the items of a backend's own header to Sluice's line.
func withItems(line, backends []string) []string {
	if len(backends) > 0 {
		line[0] += ", " + strings.Join(backends, ", ")
	}
	return line
}

// backendIsTighter reports whether a backend's own X-RateLimit-Remaining leaves less than Sluice does.
func backendIsTighter(lines []string, remaining int64) bool {
	if len(lines) == 0 {
		return false
	}
	theirs, err := strconv.ParseFloat(lines[0], 64)
	return err == nil && theirs >= 0 && theirs < float64(remaining)
}

func shown(c *policy.Charge) bool { return c.Asked && !c.Rule.Shadow && !c.Limit.Unlimited() }

// appendSeparator goes before each item of a list that begins at start.
func appendSeparator(b []byte, start int) []byte {
	if len(b) > start {
		return append(b, ", "...)
	}
	return b
}

// tighter puts the longest refuser first, then the limit with the least left.
func tighter(a, b *limit.State) bool {
	switch {
	case a.Refused != b.Refused:
		return a.Refused
	case a.Refused || a.Remaining == b.Remaining:
		return a.Reset > b.Reset
	default:
		return a.Remaining < b.Remaining
	}
}

func resetSeconds(s *limit.State) int64 {
	if s.Refused {
		return max(wholeSeconds(s.Reset), 1)
	}
	return wholeSeconds(s.Reset)
}

// wholeSeconds rounds up, so that a client who waits that long is not early.
func wholeSeconds(d time.Duration) int64 { return int64((d + time.Second - 1) / time.Second) }
