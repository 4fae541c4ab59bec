// Package logformat reads single lines of the access logs that web servers and
// proxies write, also inside the wrappers of syslog and container runtimes.
package logformat

import (
	"errors"
	"strings"
	"unicode"
)

// Help lists the formats, to follow an error about a log that is in none of them.
const Help = `replay reads these formats, plain or gzipped, also from syslog, Docker and Kubernetes:
  Common and Combined, as nginx, Apache and Traefik write them
  the JSON of Caddy, of Traefik, and of Sluice with log: {format: json, access: all}
  HAProxy's httplog, AWS ALB, and W3C with its #Fields line (IIS, CloudFront)
Describe any other with --format, in the words of nginx's log_format.`

// These errors say why a line gives no request. The report shows their texts.
var (
	// ErrNoRequest is for a line that loses nothing: a blank one, a heading, or a piece of a longer line.
	ErrNoRequest = errors.New("not about a request")
	// ErrOtherJSON is for a JSON object that is not a request in a known format.
	ErrOtherJSON = errors.New("JSON that is not a request in a known format")
	// ErrMessage is for a JSON object that has the form of Sluice's other messages.
	// Many programs share that form, so only the rest of the log can tell whose it is.
	ErrMessage = errors.New("a JSON message that is not about a request")
	// ErrTooLong is for a line of MaxLine bytes or more.
	ErrTooLong = errors.New("longer than 64 KiB")

	errFormat  = errors.New("not in a known format")
	errLayout  = errors.New("does not fit --format")
	errClient  = errors.New("no certain client address")
	errTime    = errors.New("no valid time")
	errRequest = errors.New("no whole request")
	errStatus  = errors.New("no status code")
)

// MaxLine bounds the length of a line.
const MaxLine = 64 << 10

// maxWrappers bounds the wrappers around one line. Real logs have up to three.
const maxWrappers = 5

// A Parser reads the lines of one log, in order. Its zero value recognises the
// format of each line.
type Parser struct {
	// Layout, if set, is the format of every line.
	Layout *Layout

	times  timeParser
	w3c    *w3cFields // from the last #Fields line
	pieces pieces
}

// Parse reads a line into r, and reuses the memory of r.Headers.
func (p *Parser) Parse(line string, r *Request) error {
	for range maxWrappers {
		// The end of a line is not trimmed yet, since it may be the middle of a split one.
		if line = strings.TrimLeftFunc(line, isBlank); line == "" {
			return ErrNoRequest
		}
		// A layout may itself look like a wrapper, so it is tried before each one is removed.
		var err error
		if p.Layout != nil {
			if err = p.parseBare(line, r); err == nil {
				return nil
			}
		}
		inner, wrapped, pieceErr := p.unwrap(strings.TrimRight(line, "\r\n"))
		switch {
		case pieceErr != nil:
			return pieceErr
		case wrapped:
			line = inner
		case err != nil:
			return err
		default:
			return p.parseBare(line, r)
		}
	}
	return errFormat
}

// isBlank includes the byte order mark, which logs joined with cat carry into the middle.
func isBlank(c rune) bool { return unicode.IsSpace(c) || c == '\ufeff' }

// parseBare reads a line that has no wrapper.
func (p *Parser) parseBare(line string, r *Request) error {
	*r = Request{Headers: r.Headers[:0], Bytes: Unknown, Duration: Unknown}
	err := p.parseFormat(strings.TrimSpace(line), r)
	if err == nil && (r.At <= 0 || r.At >= latest) {
		return errTime
	}
	return err
}

func (p *Parser) parseFormat(line string, r *Request) error {
	switch {
	case p.Layout != nil:
		return p.parseLayout(line, r)
	case line[0] == '{':
		return p.parseJSON(line, r)
	case line[0] == '#':
		return p.parseDirective(line)
	case p.w3c != nil && p.w3c.fits(line):
		return p.parseW3C(line, r)
	case isALB(line):
		return p.parseALB(line, r)
	case isHAProxy(line):
		return p.parseHAProxy(line, r)
	}
	return p.parseCommon(line, r)
}
