package logformat

import (
	"cmp"
	"net/url"
	"strings"
	"time"
)

// isHAProxy reports whether a line's second field is a time in brackets with no zone.
func isHAProxy(line string) bool {
	_, rest := cutField(line)
	stamp, _ := cutField(rest)
	return strings.HasPrefix(stamp, "[") && strings.HasSuffix(stamp, "]") && strings.Count(stamp, "/") == 2
}

// parseHAProxy reads the format of "option httplog", which section 8.2.3 of
// HAProxy's manual describes. Captured headers have no names there, so they are not read.
//
//	CLIENT:PORT [ARRIVAL] FRONTEND BACKEND/SERVER TR/Tw/Tc/Tr/Ta STATUS BYTES ... "REQUEST"
func (p *Parser) parseHAProxy(line string, r *Request) error {
	var fields [7]string
	for i := range fields {
		fields[i], line = cutField(line)
	}
	client, stamp, timers, status, size := fields[0], fields[1], fields[4], fields[5], fields[6]
	_, request, found := strings.Cut(line, ` "`)
	if !found || strings.Count(timers, "/") != 4 {
		return errFormat
	}
	request, _, _ = strings.Cut(request, `"`) // HAProxy cuts a long line short, before this quote
	r.setRequestLine(unescapeHAProxy(request))
	r.setBytes(size)
	r.Duration = haproxyBackendTime(timers)
	return cmp.Or(r.setClientAndPort(client), p.times.setIn(r, strings.Trim(stamp, "[]"), haproxyTimes), r.setStatus(status))
}

// haproxyBackendTime reads five timers in milliseconds, of which -1 marks a step that never ended.
func haproxyBackendTime(timers string) time.Duration {
	var t [5]time.Duration
	for i := range t {
		var timer string
		timer, timers, _ = strings.Cut(timers, "/")
		t[i] = parseDuration(strings.TrimPrefix(timer, "+"), time.Millisecond)
	}
	request, queue, connect, response, total := t[0], t[1], t[2], t[3], t[4]
	switch {
	case connect == Unknown:
		return 0
	case response == Unknown:
		return max(0, total-request-queue-connect)
	}
	return response
}

// unescapeHAProxy undoes escapes such as #22 for a quote.
func unescapeHAProxy(text string) string {
	if !strings.Contains(text, "#") {
		return text
	}
	if plain, err := url.PathUnescape(strings.ReplaceAll(strings.ReplaceAll(text, "%", "%25"), "#", "%")); err == nil {
		return plain
	}
	return text
}
