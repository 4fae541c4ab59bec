package logformat

import (
	"cmp"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// parseJSON reads a line of Sluice, Caddy or Traefik.
func (p *Parser) parseJSON(line string, r *Request) error {
	if !gjson.Valid(line) {
		return errFormat
	}
	object := gjson.Parse(line)
	// The search for the text is only there to spare the other formats a slower one.
	if strings.Contains(line, `"RequestMethod"`) && object.Get("RequestMethod").Exists() {
		return p.parseTraefik(object, r)
	}
	message := object.Get("msg").Str
	switch {
	case message == "request" && object.Get("addr").Exists() && object.Get("target").Exists():
		return parseSluice(object, r)
	case message == "handled request" || message != "" && strings.HasPrefix(object.Get("logger").Str, "http.log.access"):
		return p.parseCaddy(object, r)
	case message != "" && strings.HasPrefix(line, `{"level":`) && object.Get("ts").Type == gjson.String:
		return ErrMessage
	}
	return ErrOtherJSON
}

func parseSluice(object gjson.Result, r *Request) error {
	var method, target, addr, status string
	var arrival float64
	var refused bool
	for key, value := range object.ForEach {
		switch key.Str {
		case "start":
			arrival = value.Num
		case "method":
			method = value.Str
		case "host":
			r.Host = value.Str
		case "target":
			target = value.Str
		case "addr":
			addr = value.Str
		case "key_id":
			r.KeyID = value.Str
		case "user_agent":
			r.addHeader("User-Agent", value.Str)
		case "referer":
			r.addHeader("Referer", value.Str)
		case "status":
			status = value.Raw
		case "bytes":
			r.setBytes(value.Raw)
		case "duration_ms":
			r.Duration = parseDuration(value.Raw, time.Millisecond)
		case "units":
			r.Units = value.Raw
		case "limits", "shadow":
			r.Flags |= OverLimit
			refused = refused || key.Str == "limits"
		}
	}
	if refused { // the size and the time are those of the refusal, and say nothing of the backend
		r.Bytes, r.Duration = Unknown, Unknown
	}
	if method == "" {
		return errRequest
	}
	r.Method, r.Target = method, target
	r.Flags |= Own
	return cmp.Or(r.setClient(addr), r.setStatus(status), r.setUnixTime(arrival))
}

// parseTraefik needs the fields for the client, the time and the request. Traefik can be told to drop any field.
func (p *Parser) parseTraefik(object gjson.Result, r *Request) error {
	var method, target, client, peer, arrival, backendTime, totalTime string
	status := "-"
	for key, value := range object.ForEach {
		switch key.Str {
		case "StartUTC", "StartLocal":
			arrival = value.Str
		case "RequestMethod":
			method = value.Str
		case "RequestHost":
			r.Host = value.Str
		case "RequestPath":
			target = value.Str
		case "ClientHost": // the whole of X-Forwarded-For, when Traefik trusts the peer
			client = value.Str
		case "ClientAddr":
			peer = value.Str
		case "DownstreamStatus":
			status = value.Raw
		case "DownstreamContentSize":
			r.setBytes(value.Raw)
		case "OriginDuration":
			backendTime = value.Raw
		case "Duration":
			totalTime = value.Raw
		default:
			if name, ok := strings.CutPrefix(key.Str, "request_"); ok {
				r.addHeader(name, value.Str)
			}
		}
	}
	if target == "" {
		return errRequest
	}
	r.setTarget(method, target)
	r.Duration = parseDuration(cmp.Or(backendTime, totalTime), time.Nanosecond)
	return cmp.Or(r.setClient(cmp.Or(client, peer)), p.times.set(r, arrival), r.setStatus(status))
}
