package request

import (
	"fmt"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// A Place is a part of a request in which a client puts a value.
type Place interface {
	// Value returns what the request says there. A request that says two different
	// things says nothing: backends disagree on which one counts, so a decoy must not
	// pick the bucket.
	Value(r *Request) string
	// String spells the place as the config does.
	String() string
	// Describe tells a client where the value goes: "in the X-User header".
	Describe() string
}

// Header is the place of one header.
type Header struct {
	Name    string // in canonical form
	written string
}

// ParseHeader returns the place of the header with that name.
func ParseHeader(name string) (Place, error) {
	if !httpguts.ValidHeaderFieldName(name) {
		return nil, fmt.Errorf("%q is not a valid header name", name)
	}
	return Header{http.CanonicalHeaderKey(name), name}, nil
}

func (h Header) String() string   { return "header:" + h.written }
func (h Header) Describe() string { return "in the " + h.written + " header" }

func (h Header) Value(r *Request) string {
	if h.Name == "Host" { // net/http keeps it out of the header map
		return HostName(r.Host)
	}
	var v onlyValue
	for _, line := range r.Header[h.Name] {
		v.add(line)
	}
	return v.text
}

// Parameter is the place of one query parameter.
type Parameter struct {
	Name    string // as LooseName gives it
	written string
}

// ParseParameter returns the place of the query parameter with that name.
func ParseParameter(name string) (Place, error) { return Parameter{LooseName(name), name}, nil }

func (p Parameter) String() string   { return "query:" + p.written }
func (p Parameter) Describe() string { return "in the " + p.written + " query parameter" }

func (p Parameter) Value(r *Request) string {
	var v onlyValue
	for query := r.Query(); query != ""; {
		var field string
		field, query = CutField(query)
		if name, value, _ := strings.Cut(field, "="); LooseName(name) == p.Name {
			v.add(Unescape(value))
		}
	}
	return v.text
}

// Cookie is the place of one cookie.
type Cookie struct{ Name string }

// ParseCookie returns the place of the cookie with that name.
func ParseCookie(name string) (Place, error) {
	if !httpguts.ValidHeaderFieldName(name) {
		return nil, fmt.Errorf("%q is not a valid cookie name", name)
	}
	return Cookie{name}, nil
}

func (c Cookie) String() string   { return "cookie:" + c.Name }
func (c Cookie) Describe() string { return "in the " + c.Name + " cookie" }

func (c Cookie) Value(r *Request) string {
	var v onlyValue
	for _, line := range r.Header["Cookie"] {
		for pair := range strings.SplitSeq(line, ";") {
			if name, value, _ := strings.Cut(pair, "="); strings.TrimSpace(name) == c.Name {
				v.add(Unescape(strings.Trim(value, " \t\"")))
			}
		}
	}
	return v.text
}

// Bearer is the place of the token in Authorization.
type Bearer struct{}

func (Bearer) String() string   { return "bearer" }
func (Bearer) Describe() string { return "as a Bearer token" }

func (Bearer) Value(r *Request) string {
	var v onlyValue
	for _, line := range r.Header["Authorization"] {
		if scheme, token, _ := strings.Cut(line, " "); strings.EqualFold(scheme, "Bearer") {
			v.add(strings.TrimSpace(token))
		}
	}
	return v.text
}

// onlyValue holds the value that was added, or nothing once two differ.
type onlyValue struct {
	text     string
	conflict bool
}

func (v *onlyValue) add(text string) {
	switch {
	case v.conflict || text == "":
	case v.text == "" || v.text == text:
		v.text = text
	default:
		*v = onlyValue{conflict: true}
	}
}

// CutKind splits a setting such as "header:X-User" into its kind, in lower case, and its name.
func CutKind(text string) (kind, name string, hasName bool) {
	kind, name, hasName = strings.Cut(text, ":")
	return strings.ToLower(strings.TrimSpace(kind)), strings.TrimSpace(name), hasName
}
