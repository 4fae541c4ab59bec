package logformat

import (
	"cmp"
	"net/textproto"
	"net/url"
	"slices"
	"strings"
	"time"
)

// w3cFields describe the lines that follow a #Fields line in the W3C extended format.
type w3cFields struct {
	names      []string // in lower case
	headers    []string // for each name, the request header that it holds, if any
	cloudFront bool     // otherwise the log is taken to be from IIS
}

var w3cDirectives = []string{"#Version", "#Software", "#Date", "#Start-Date", "#End-Date", "#Remark"}

func (p *Parser) parseDirective(line string) error {
	directive, names, _ := strings.Cut(line, ":")
	if slices.Contains(w3cDirectives, directive) {
		return ErrNoRequest
	}
	if directive != "#Fields" {
		return errFormat
	}
	p.w3c = &w3cFields{names: strings.Fields(strings.ToLower(names))}
	for _, name := range p.w3c.names {
		p.w3c.headers = append(p.w3c.headers, w3cHeader(name))
		p.w3c.cloudFront = p.w3c.cloudFront || strings.HasPrefix(name, "x-edge-") || name == "x-host-header"
	}
	return ErrNoRequest
}

// w3cHeader returns the header that a field holds, such as User-Agent for cs(user-agent).
func w3cHeader(field string) string {
	if name, ok := strings.CutPrefix(field, "cs("); ok && name != "host)" {
		return textproto.CanonicalMIMEHeaderKey(strings.TrimSuffix(name, ")"))
	}
	if field == "x-forwarded-for" {
		return textproto.CanonicalMIMEHeaderKey(field)
	}
	return ""
}

// w3cSeparator returns the tab that CloudFront writes between fields, or the space that IIS does.
func w3cSeparator(line string) string {
	if strings.Contains(line, "\t") {
		return "\t"
	}
	return " "
}

// fits reports whether a line has the right number of fields, and is not a Common line that happens to.
func (f *w3cFields) fits(line string) bool {
	return strings.Count(line, w3cSeparator(line)) == len(f.names)-1 && !strings.Contains(line, `] "`)
}

// parseW3C reads a line whose time is the request's end, in UTC.
func (p *Parser) parseW3C(line string, r *Request) error {
	var date, clock, client, method, path, query, host, serverHost, taken string
	status, separator := "-", w3cSeparator(line)
	for i, name := range p.w3c.names {
		var value string
		if value, line, _ = strings.Cut(line, separator); value == "-" {
			continue
		}
		switch name {
		case "date":
			date = value
		case "time":
			clock = value
		case "c-ip":
			client = value
		case "cs-method":
			method = value
		case "cs-uri-stem":
			path = value
		case "cs-uri-query":
			query = "?" + value
		case "cs-host", "x-host-header":
			host = value
		case "cs(host)": // in CloudFront's log, the distribution's own name
			serverHost = value
		case "sc-status":
			status = value
		case "sc-bytes":
			r.setBytes(value)
		case "time-taken":
			taken = value
		default:
			if header := p.w3c.headers[i]; header != "" {
				r.addHeader(header, p.w3c.headerValue(header, value))
			}
		}
	}
	if !slices.Contains(p.w3c.names, "cs-uri-stem") || !slices.Contains(p.w3c.names, "cs-method") {
		return errRequest
	}
	r.Host = cmp.Or(host, serverHost)
	r.setTarget(method, p.w3c.target(path, query))
	err := cmp.Or(r.setClient(client), p.times.setIn(r, date+" "+clock, w3cTimes), r.setStatus(status))
	r.endedAfter(p.w3c.duration(taken))
	return err
}

// target returns what the client sent. CloudFront escapes that once more, and IIS decodes its path.
func (f *w3cFields) target(path, query string) string {
	if f.cloudFront {
		return percentDecode(path) + percentDecode(query)
	}
	return escapePath(path) + query
}

func (f *w3cFields) headerValue(header, value string) string {
	switch {
	case f.cloudFront:
		return percentDecode(value)
	case header == "Referer":
		return value
	case header == "Cookie":
		return strings.ReplaceAll(value, ";+", "; ")
	}
	// IIS writes a space as a plus sign. A real one is kept where crawlers put it, before their URL.
	return strings.ReplaceAll(strings.ReplaceAll(value, "+", " "), "  http", " +http")
}

// duration reads time-taken, which the W3C and CloudFront give in seconds and IIS in whole milliseconds.
func (f *w3cFields) duration(text string) time.Duration {
	if f.cloudFront || strings.Contains(text, ".") {
		return parseDuration(text, time.Second)
	}
	return parseDuration(text, time.Millisecond)
}

func percentDecode(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// escapePath escapes a path that the server has decoded.
func escapePath(path string) string { return (&url.URL{Path: path}).EscapedPath() }
