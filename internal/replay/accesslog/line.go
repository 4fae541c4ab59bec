package accesslog

import (
	"bytes"
	"errors"
	"net/netip"
	"time"
)

// A line is what one log line says of its request. Its text is valid only
// until the next line is read.
type line struct {
	at     int64      // Unix microseconds
	addr   netip.Addr // zero when the log gives a host name instead
	name   []byte     // that host name
	host   []byte
	method []byte // empty when the client sent something that is not an HTTP request
	target []byte
	keyID  []byte
	status int

	masked    bool // the line is Sluice's own, whose target has hashes in place of secret query values
	overLimit bool // Sluice's own line says that a limit refused the request, or a shadow limit would have
}

// Why a line gives no request. The report shows these texts.
var (
	errNoRequest = errors.New("not about a request") // harmless: blank, or another of Sluice's messages
	errFormat    = errors.New("not in a known format")
	errTooLong   = errors.New("longer than 64 KiB")
	errClient    = errors.New("no client address")
	errTime      = errors.New("no valid time")
	errRequest   = errors.New("no whole request in quotes")
	errStatus    = errors.New("no status code")
)

// latest bounds a line's time: microseconds stay exact in the script's doubles until 2255.
var latest = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()

// A parser reads the lines of one log. The format is told line by line.
type parser struct {
	stamp     []byte // the last time read, which the next line is likely to repeat
	stampTime int64
	unescaped []byte
}

func (p *parser) parse(text []byte, l *line) error {
	// Logs joined with cat carry their byte order marks into the middle.
	text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff")))
	*l = line{}
	var err error
	switch {
	case len(text) == 0:
		err = errNoRequest
	case text[0] == '{':
		err = parseJSON(text, l)
	default:
		err = p.parseCommon(text, l)
	}
	if err == nil && (l.at <= 0 || l.at >= latest) {
		return errTime
	}
	return err
}
