package condition

import (
	"cmp"
	"errors"
	"strings"

	"sluice/proxy/request"
)

// hasValue is the fields header, query and cookie: NAME, or NAME=PATTERN.
type hasValue struct {
	at      request.Place
	name    string // as written
	loose   string // as request.FieldName gives it
	pattern pattern
	shown   string
	secret  bool // the pattern works like a password
	read    func(c *hasValue, s *Subject) Result
}

func parseValue(text, kind string, parsePlace func(string) (request.Place, error), read func(*hasValue, *Subject) Result) (*hasValue, error) {
	name, value, hasPattern := strings.Cut(text, "=")
	name, value = strings.TrimSpace(name), strings.TrimSpace(value)
	place, err := parsePlace(name)
	if err != nil || name == "" || strings.ContainsAny(name, "?&*") {
		// The text is not quoted, since its value may be a secret.
		return nil, errors.New("a name is missing or not valid here: write NAME, or NAME=PATTERN with * for any text")
	}
	c := &hasValue{at: place, name: name, loose: request.FieldName(name), pattern: patternOf("*"), shown: kind + " " + name, read: read}
	if hasPattern {
		c.pattern, c.shown = patternOf(value), c.shown+"="+cmp.Or(value, `""`)
	}
	return c, nil
}

// ParseHeader reads the field header.
func ParseHeader(text string) (Condition, error) {
	return parseValue(text, "header", request.ParseHeader, (*hasValue).readHeader)
}

// ParseQuery reads the field query.
func ParseQuery(text string) (Condition, error) {
	return parseValue(text, "query", request.ParseParameter, (*hasValue).readQuery)
}

// ParseCookie reads the field cookie.
func ParseCookie(text string) (Condition, error) {
	return parseValue(text, "cookie", request.ParseCookie, (*hasValue).readCookie)
}

func (c *hasValue) Test(s *Subject) Result { return c.read(c, s) }
func (c *hasValue) String() string         { return c.shown }
func (c *hasValue) place() request.Place   { return c.at }

func (c *hasValue) readHeader(s *Subject) Result {
	r, name := readings{pattern: &c.pattern}, c.at.(request.Header).Name
	if name == "Host" { // net/http keeps it out of the header map
		r.present = true
		r.add(request.HostName(s.request.Host))
	}
	s.headerLines(name, func(line string, exact bool) {
		r.present = r.present || exact
		r.add(line)
		for item := range strings.SplitSeq(line, ",") {
			r.addLenient(strings.Trim(item, " \t\""))
		}
	})
	if lines := s.request.Header[name]; len(lines) > 1 {
		r.addLenient(strings.Join(lines, ", "))
	}
	return r.result()
}

func (c *hasValue) readQuery(s *Subject) Result {
	r, fragment := readings{pattern: &c.pattern}, false
	for standard := range strings.SplitSeq(s.request.Query(), "&") {
		name, value, _ := strings.Cut(standard, "=")
		if request.FieldName(name) == c.loose {
			r.present = r.present || !fragment && request.Unescape(name) == c.name
			if c.secret && s.request.Masked && value == request.Withheld {
				r.matched = true // the log no longer tells, and few send a secret's parameter without knowing it
				continue
			}
			r.addEscaped(value)
		}
		// Some backends also end a field at ; or #.
		for rest, split := standard, strings.ContainsAny(standard, ";#"); split && rest != ""; {
			var field string
			field, rest = request.CutField(rest)
			if name, value, _ := strings.Cut(field, "="); request.FieldName(name) == c.loose {
				r.addEscaped(value)
			}
		}
		fragment = fragment || strings.Contains(standard, "#")
	}
	return r.result()
}

func (c *hasValue) readCookie(s *Subject) Result {
	r := readings{pattern: &c.pattern}
	for _, line := range s.request.Header["Cookie"] {
		for pair := range strings.SplitSeq(line, ";") {
			if name, value, _ := strings.Cut(pair, "="); request.FieldName(name) == c.loose {
				r.present = r.present || strings.TrimSpace(name) == c.name
				r.add(strings.TrimSpace(value))
				r.addDecoded(strings.Trim(value, " \t\""))
			}
		}
	}
	return r.result()
}

// addEscaped takes a query's value, which every backend decodes.
func (r *readings) addEscaped(value string) {
	r.add(request.Decode(value, true))
	r.addDecoded(value)
}

// addDecoded takes the ways in which a lenient backend decodes and trims a value.
func (r *readings) addDecoded(value string) {
	r.addLenient(strings.TrimSpace(request.Decode(value, true)))
	r.addLenient(strings.TrimSpace(request.Decode(value, false)))
}
