package accesslog

import (
	"bytes"
	"encoding/hex"
	"net/netip"
	"time"

	"sluice/proxy/identity"
)

var space = []byte(" ")

// parseCommon reads the start that the Common and Combined formats share, and
// does not look at what follows the status:
//
//	[VHOST] CLIENT IDENT USER [TIME] "METHOD TARGET PROTOCOL" STATUS ...
func (p *parser) parseCommon(text []byte, l *line) error {
	// Cut at the quote: a user name may hold spaces and brackets, but servers escape its quotes.
	head, rest, found := bytes.Cut(text, []byte(`] "`))
	open := bytes.LastIndexByte(head, '[')
	if !found || open < 0 {
		return errFormat
	}
	if !parseClient(head[:open], l) {
		return errClient
	}
	if !p.parseTime(head[open+1:], l) {
		return errTime
	}
	request, rest, found := p.unquote(rest)
	if !found {
		return errRequest
	}
	parseRequest(request, l)
	if !parseStatus(rest, l) {
		return errStatus
	}
	return nil
}

// parseClient reads the fields before the time. The second is the client after
// a virtual host, and otherwise the ident, which in practice is "-".
func parseClient(fields []byte, l *line) bool {
	client, rest, _ := bytes.Cut(fields, space)
	second, rest, _ := bytes.Cut(rest, space)
	third, rest, _ := bytes.Cut(rest, space)
	if len(rest) > 0 && string(second) != "-" && (string(third) == "-" || addrIn(second).IsValid()) {
		if !madeOf(client, "-_.:*[]") {
			return false
		}
		if string(client) != "-" {
			l.host = client
		}
		client = second
	}
	if l.addr = addrIn(client); l.addr.IsValid() {
		return true
	}
	l.name = client
	return len(third) > 0 && isHostName(client)
}

// addrIn returns the field's address, or the zero Addr.
func addrIn(field []byte) netip.Addr {
	addr, _ := identity.ParseAddr(string(field))
	return addr
}

// isHostName tells a name, which HostnameLookups logs, from a mangled address.
func isHostName(field []byte) bool {
	last := field[bytes.LastIndexByte(field, '.')+1:]
	return madeOf(field, "-_.") && len(last) > 0 && isLetter(last[0])
}

// madeOf reports whether text is not empty and has only letters, digits and the given marks.
func madeOf(text []byte, marks string) bool {
	for _, c := range text {
		if !isLetter(c) && !isDigit(c) && bytes.IndexByte([]byte(marks), c) < 0 {
			return false
		}
	}
	return len(text) > 0
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// parseTime reads the usual time or nginx's $time_iso8601, with any fraction of a second.
func (p *parser) parseTime(stamp []byte, l *line) bool {
	if !bytes.Equal(stamp, p.stamp) {
		layout := "2/Jan/2006:15:04:05 -0700"
		if bytes.IndexByte(stamp, '/') < 0 {
			layout = time.RFC3339
		}
		t, err := time.ParseInLocation(layout, string(stamp), time.UTC)
		if err != nil {
			return false
		}
		p.stamp, p.stampTime = append(p.stamp[:0], stamp...), t.UnixMicro()
	}
	l.at = p.stampTime
	return len(stamp) > 0
}

// unquote reads up to the closing quote, undoing the escapes of Apache and nginx.
func (p *parser) unquote(text []byte) (value, rest []byte, closed bool) {
	value, rest, closed = bytes.Cut(text, []byte(`"`))
	if bytes.IndexByte(value, '\\') < 0 {
		return value, rest, closed
	}
	p.unescaped = p.unescaped[:0]
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '"' {
			return p.unescaped, text[i+1:], true
		}
		if c == '\\' {
			var length int
			c, length = unescape(text[i+1:])
			i += length
		}
		p.unescaped = append(p.unescaped, c)
	}
	return nil, nil, false
}

// unescape reads what follows a backslash. If that is no escape, the backslash stands for itself.
func unescape(text []byte) (c byte, length int) {
	if len(text) > 0 && (text[0] == '"' || text[0] == '\\') {
		return text[0], 1
	}
	if len(text) >= 3 && text[0] == 'x' {
		var decoded [1]byte
		if _, err := hex.Decode(decoded[:], text[1:3]); err == nil {
			return decoded[0], 3
		}
	}
	return '\\', 0
}

// parseRequest splits a request line. Servers also log "-" and TLS handshakes
// there, which leave the method empty.
func parseRequest(request []byte, l *line) {
	method, target, _ := bytes.Cut(request, space)
	if i := bytes.LastIndexByte(target, ' '); i >= 0 && bytes.HasPrefix(target[i:], []byte(" HTTP/")) {
		target = target[:i]
	}
	if madeOf(method, "-_") && len(target) > 0 {
		l.method, l.target = method, target
	}
}

func parseStatus(text []byte, l *line) bool {
	field, _, _ := bytes.Cut(bytes.TrimLeft(text, " "), space)
	if len(field) != 3 {
		return false
	}
	for _, c := range field {
		if !isDigit(c) {
			return false
		}
		l.status = l.status*10 + int(c-'0')
	}
	return true
}
