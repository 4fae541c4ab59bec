package policy

import (
	"fmt"
	"strings"

	"sluice/proxy/identity"
	"sluice/proxy/request"
)

// A Source is one item of a limit's per: something that tells who pays for a request.
type Source interface {
	// String spells the source as the config does.
	String() string
	// Payer returns the source's part of the name of who pays, which must be safe
	// to show and to log. A source that tells no clients apart returns "".
	Payer(r *request.Request, client *identity.Client) string
	// Lookup returns what Payer could have returned for the client that an operator names.
	Lookup(text string, t *Table) []string
}

// sourceKinds lists every kind of Source by the form in which the config writes it.
var sourceKinds = []struct {
	form  string
	parse func(name string) (Source, error)
}{
	{"ip", unnamed(byAddress{})},
	{"network[:BITS]", parseNetwork},
	{"asn", unnamed(byASN{})},
	{"country", unnamed(byCountry{})},
	{"api_key", unnamed(byKey{})},
	{"global", unnamed(global)},
	{"route", unnamed(byRoute)},
	{"header:NAME", valueAt(request.ParseHeader)},
	{"query:NAME", valueAt(request.ParseParameter)},
	{"cookie:NAME", valueAt(request.ParseCookie)},
	{"body:NAME", parseField},
}

func unnamed(s Source) func(string) (Source, error) {
	return func(string) (Source, error) { return s, nil }
}

// ParseSource reads a source as the config spells it: "ip", "header:X-User".
func ParseSource(text string) (Source, error) {
	kind, name, hasName := request.CutKind(text)
	var forms []string
	for _, known := range sourceKinds {
		required, _, optional := strings.Cut(known.form, "[")
		knownKind, _, named := request.CutKind(required)
		switch {
		case kind != knownKind:
			forms = append(forms, required)
		case !named && !optional && hasName:
			return nil, fmt.Errorf("%q takes no name: write %s", text, kind)
		case named && name == "":
			return nil, fmt.Errorf("%q needs a name: write %s", text, known.form)
		default:
			return known.parse(name)
		}
	}
	last := len(forms) - 1
	return nil, fmt.Errorf("unknown source %q: use %s or %s", text, strings.Join(forms[:last], ", "), forms[last])
}
