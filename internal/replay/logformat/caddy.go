package logformat

import (
	"cmp"
	"time"

	"github.com/tidwall/gjson"
)

// parseCaddy reads a line of Caddy's access log, whose time is the request's end.
func (p *Parser) parseCaddy(object gjson.Result, r *Request) error {
	var request, end, duration gjson.Result
	status := "-"
	for key, value := range object.ForEach {
		switch key.Str {
		case "request":
			request = value
		case "ts":
			end = value
		case "duration":
			duration = value
		case "status":
			status = value.Raw
		case "size":
			r.setBytes(value.Raw)
		}
	}
	err := cmp.Or(r.setCaddyRequest(request), p.setCaddyTime(r, end), r.setStatus(status))
	r.endedAfter(caddyDuration(duration))
	return err
}

func (r *Request) setCaddyRequest(request gjson.Result) error {
	var method, target, client, peer string
	for key, value := range request.ForEach {
		switch key.Str {
		case "client_ip": // since Caddy 2.7: the address behind the proxies that Caddy trusts
			client = value.Str
		case "remote_ip", "remote_addr":
			peer = value.Str
		case "method":
			method = value.Str
		case "host":
			r.Host = value.Str
		case "uri":
			target = value.Str
		case "headers":
			for name, lines := range value.ForEach {
				for _, line := range lines.ForEach {
					r.addHeader(name.Str, line.Str)
				}
			}
		}
	}
	if target == "" {
		return errRequest
	}
	r.setTarget(method, target)
	return r.setClient(cmp.Or(client, peer))
}

// setCaddyTime reads the values of Caddy's time_format that have a zone. A
// number's size tells its unit, since the ranges of valid times do not overlap.
func (p *Parser) setCaddyTime(r *Request, value gjson.Result) error {
	switch {
	case value.Type == gjson.String:
		return p.times.set(r, value.Str)
	case value.Num > 1e17:
		return r.setUnixTime(value.Num / 1e9)
	case value.Num > 1e11:
		return r.setUnixTime(value.Num / 1e3)
	}
	return r.setUnixTime(value.Num)
}

// caddyDuration reads seconds, which is the default, or a text such as "1.5ms".
func caddyDuration(value gjson.Result) time.Duration {
	if value.Type != gjson.String {
		return parseDuration(value.Raw, time.Second)
	}
	d, err := time.ParseDuration(value.Str)
	if err != nil || d < 0 || d > maxDuration {
		return Unknown
	}
	return d
}
