package logformat

import (
	"net/netip"
	"net/textproto"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Unknown is the Bytes or Duration of a request whose line does not give it.
const Unknown = -1

// A Request is what one line of a log says.
type Request struct {
	At   int64      // the arrival, in Unix microseconds
	Addr netip.Addr // zero when the log gives Name instead
	Name string     // the client's host name
	// Forwarded is set when the log gives a list of addresses as the client.
	// Addr is then the last of them, and Forwarded holds those before it.
	Forwarded string

	Host    string
	Method  string // empty when the client sent something that is not an HTTP request
	Target  string
	Headers []Header
	KeyID   string

	Status int   // 0 when no response was sent
	Bytes  int64 // the size of the response, or Unknown
	// Duration is the backend's time where the log has that, and otherwise the
	// time of the whole request, or Unknown.
	Duration time.Duration
	Units    string // in Sluice's own log, a JSON object: what each limit was charged
	Flags    Flags
}

// A Header is one line of a request's header.
type Header struct {
	Name  string // in canonical form
	Value string
}

// Flags tell how the other fields of a Request are to be understood.
type Flags uint8

const (
	// Subsecond means that the line's time has a fraction of a second.
	Subsecond Flags = 1 << iota
	// MayBeEnd means that At may be the request's end, since the line has no duration to subtract.
	MayBeEnd
	// Own means that Sluice wrote the line, so Target has hashes in place of secret query values.
	Own
	// OverLimit means that Sluice refused the request, or that a shadow limit would have.
	OverLimit
)

// Has reports whether a flag is set.
func (f Flags) Has(flag Flags) bool { return f&flag != 0 }

// Header returns the first value of the header with that canonical name.
func (r *Request) Header(name string) string {
	for _, h := range r.Headers {
		if h.Name == name {
			return h.Value
		}
	}
	return ""
}

// UnitsOf returns what Sluice charged to a limit, if the line says.
func (r *Request) UnitsOf(limit string) (units int64, ok bool) {
	value := gjson.Get(r.Units, gjson.Escape(limit))
	return max(0, value.Int()), value.Type == gjson.Number
}

// addHeader ignores the placeholders that logs write for a missing or secret value.
func (r *Request) addHeader(name, value string) {
	if value != "" && value != "-" && value != "REDACTED" {
		r.Headers = append(r.Headers, Header{textproto.CanonicalMIMEHeaderKey(name), value})
	}
}

// setRequestLine splits "GET /path HTTP/1.1".
func (r *Request) setRequestLine(line string) {
	method, target, _ := strings.Cut(line, " ")
	if i := strings.LastIndexByte(target, ' '); i >= 0 && strings.HasPrefix(target[i:], " HTTP/") {
		target = target[:i]
	}
	r.setTarget(method, target)
}

// setTarget leaves Method empty for what servers log in place of a request,
// such as "-" or a TLS handshake. An absolute target supplies a missing Host.
func (r *Request) setTarget(method, target string) {
	if !madeOf(method, "-_") || method == "-" || target == "" {
		return
	}
	r.Method, r.Target = method, target
	if r.Host != "" || target[0] == '/' {
		return
	}
	if _, rest, absolute := strings.Cut(target, "://"); absolute {
		r.Host = rest[:strings.IndexAny(rest+"/", "/?")]
	}
}

// setStatus also takes the ways in which logs say that there was no response.
func (r *Request) setStatus(text string) error {
	if text == "-" || text == "-1" || text == "0" {
		return nil
	}
	if len(text) != 3 || !isNumber(text) {
		return errStatus
	}
	r.Status, _ = strconv.Atoi(text)
	return nil
}

// setBytes reads "-" as nothing sent, which is how Apache writes that.
func (r *Request) setBytes(text string) {
	if text == "-" {
		r.Bytes = 0
	} else if n, err := strconv.ParseInt(text, 10, 64); err == nil && n >= 0 {
		r.Bytes = n
	}
}
