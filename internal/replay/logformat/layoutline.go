package logformat

import (
	"cmp"
	"strconv"
	"strings"
	"time"
)

// layoutValues are the values of the variables that only make sense together.
type layoutValues struct {
	client, peer                 string
	stamp, msec                  string
	request, method, target      string
	path, query                  string
	host, hostHeader, serverName string
	status, bodyBytes, allBytes  string
	totalTime, upstreamTime      string
}

// parseLayout reads a line in the parser's Layout, whose time is the request's end.
func (p *Parser) parseLayout(line string, r *Request) error {
	line, ok := strings.CutPrefix(line, p.Layout.start)
	values := layoutValues{status: "-"}
	for i := 0; ok && i < len(p.Layout.variables); i++ {
		v := &p.Layout.variables[i]
		var value string
		value, line, ok = v.cut(line, i == len(p.Layout.variables)-1)
		values.add(v, unescape(value), r)
		if v.name == p.Layout.client {
			values.client = unlessDash(value)
		}
	}
	r.Host = cmp.Or(values.host, values.hostHeader, values.serverName)
	if !ok || line != "" || strings.Contains(r.Host, " ") {
		return errLayout
	}
	values.setRequest(r)
	r.setBytes(cmp.Or(values.bodyBytes, values.allBytes))
	return cmp.Or(r.setClient(cmp.Or(values.client, values.peer)), p.setLayoutTimes(r, &values), r.setStatus(values.status))
}

// cut returns the variable's value at the start of text, and what follows the text after it.
func (v *variable) cut(text string, last bool) (value, rest string, ok bool) {
	switch {
	case v.next == "" && last:
		return text, "", true
	case v.next == "": // a path follows
		end := strings.IndexAny(text+" ", `/" `)
		return text[:end], text[end:], true
	}
	from := v.shortest(text)
	for {
		end := indexUnescaped(text[from:], v.next)
		if end < 0 {
			// The line has been trimmed, so an empty last value has no separator before it.
			value, ok = strings.CutSuffix(text, strings.TrimRight(v.next, " \t"))
			return value, "", ok && strings.HasSuffix(strings.ReplaceAll(v.next, "\t", " "), " ")
		}
		end += from
		// Lists of addresses or times go on after ", " and " : ".
		inList := v.next[0] == ' ' && (strings.HasSuffix(text[:end], ",") || strings.HasSuffix(text[:end], " :") ||
			v.next == " " && strings.HasPrefix(text[end:], " : "))
		if !inList {
			return text[:end], text[end+len(v.next):], true
		}
		from = end + 1
	}
}

// shortest returns how much of text belongs to a value that has spaces of its own.
func (v *variable) shortest(text string) int {
	switch {
	case v.name == "time_local":
		return min(len(text), len("02/Jan/2006:15:04:05 -0700"))
	case v.name == "request" && v.next[0] == ' ':
		return strings.Index(text, " HTTP/") + 1
	}
	return 0
}

func (s *layoutValues) add(v *variable, value string, r *Request) {
	switch v.name {
	case "remote_addr":
		s.peer = value
	case "time_local", "time_iso8601":
		s.stamp = value
	case "msec":
		s.msec = value
	case "request":
		s.request = value
	case "request_method":
		s.method = value
	case "request_uri":
		s.target = value
	case "uri":
		s.path = value
	case "args", "query_string":
		s.query = unlessDash(value)
	case "host":
		s.host = unlessDash(value)
	case "http_host":
		s.hostHeader = unlessDash(value)
	case "server_name":
		s.serverName = unlessDash(value)
	case "status":
		s.status = value
	case "body_bytes_sent":
		s.bodyBytes = value
	case "bytes_sent":
		s.allBytes = value
	case "request_time":
		s.totalTime = value
	case "upstream_response_time":
		s.upstreamTime = cmp.Or(value, "-")
	default:
		if v.header != "" {
			r.addHeader(v.header, value)
		} else if v.cookie != "" && unlessDash(value) != "" {
			r.addHeader("Cookie", v.cookie+"="+value)
		}
	}
}

func (s *layoutValues) setRequest(r *Request) {
	switch {
	case s.request != "":
		r.setRequestLine(s.request)
	case s.target != "":
		r.setTarget(s.method, s.target)
	case s.query != "":
		r.setTarget(s.method, escapePath(s.path)+"?"+s.query)
	default:
		r.setTarget(s.method, escapePath(s.path))
	}
}

func (p *Parser) setLayoutTimes(r *Request, values *layoutValues) (err error) {
	if values.msec != "" {
		seconds, _ := strconv.ParseFloat(values.msec, 64)
		err = r.setUnixTime(seconds)
	} else {
		err = p.times.set(r, values.stamp)
	}
	if values.upstreamTime != "" {
		r.setUpstreamTime(values.upstreamTime)
	}
	backendTime, total := r.Duration, parseDuration(values.totalTime, time.Second)
	r.endedAfter(max(total, backendTime))
	if backendTime != Unknown {
		r.Duration = backendTime
	}
	return err
}
