package logformat

import (
	"strings"
	"time"
)

// parseCommon reads the Common and Combined formats. A line may end anywhere after its status.
//
//	[VHOST] CLIENT IDENT USER [TIME] "REQUEST" STATUS BYTES "REFERER" "USER-AGENT" ...
func (p *Parser) parseCommon(line string, r *Request) error {
	// A user name may hold spaces and brackets, but servers escape its quotes.
	end := strings.Index(line, `] "`)
	start := strings.LastIndexByte(line[:max(0, end)], '[')
	if start < 0 {
		return errFormat
	}
	if err := r.setCommonClient(line[:start]); err != nil {
		return err
	}
	if err := p.times.set(r, line[start+1:end]); err != nil {
		return err
	}
	request, rest, ok := cutValue(line[end+2:])
	if !ok {
		return errRequest
	}
	r.setRequestLine(request)
	status, rest := cutField(rest)
	size, rest := cutField(rest)
	r.setBytes(size)
	r.setCommonDuration(r.setCombinedHeaders(rest))
	return r.setStatus(status)
}

// setCombinedHeaders reads the two quoted fields that Combined adds to Common, and returns what follows.
func (r *Request) setCombinedHeaders(fields string) string {
	if !strings.HasPrefix(fields, `"`) {
		return fields
	}
	referer, rest, _ := cutValue(fields)
	if !strings.HasPrefix(rest, `"`) {
		return fields
	}
	agent, rest, _ := cutValue(rest)
	r.addHeader("Referer", referer)
	r.addHeader("User-Agent", agent)
	return rest
}

// setCommonDuration looks for a duration among the extra fields at the end of a
// line. Its form tells who wrote the line: Traefik logs a request's arrival and
// ends with "12ms", while nginx logs its end and writes seconds as "0.012".
func (r *Request) setCommonDuration(fields string) {
	if ms, ok := strings.CutSuffix(fields[strings.LastIndexByte(fields, ' ')+1:], "ms"); ok && isNumber(ms) {
		r.Duration = parseDuration(ms, time.Millisecond)
		return
	}
	total, upstream := "", ""
	for fields != "" {
		var field string
		field, fields, _ = cutValue(fields)
		label, value, _ := strings.Cut(field, "=")
		switch {
		case label == "rt" || label == "request_time":
			total = strings.Trim(value, `"`)
		case label == "urt" || label == "upstream_response_time":
			upstream = strings.Trim(value, `"`)
		case total == "" && isNginxDuration(field):
			total = field
		}
	}
	r.endedAfter(parseDuration(total, time.Second))
	if upstream != "" && !strings.HasSuffix(upstream, ",") { // the first of several is not the whole time
		r.setUpstreamTime(upstream)
	}
}

// isNginxDuration reports whether text has three decimals, and is too small to be the time of day in $msec.
func isNginxDuration(text string) bool {
	whole, fraction, _ := strings.Cut(text, ".")
	return len(whole) <= 6 && len(fraction) == 3 && isNumber(whole) && isNumber(fraction)
}
