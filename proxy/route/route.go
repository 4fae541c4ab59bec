// Package route finds the route of a request, and every other route that some
// backend could take the request to mean.
package route

import (
	"cmp"
	"strconv"
	"strings"
)

// A Route names a set of requests.
type Route struct {
	Name        string
	Host        string   // "", "example.com" or "*.example.com"
	Path        string   // a prefix of whole segments; "" means "/"
	Query       string   // a parameter that must be present
	Methods     []string // empty means all
	StripPrefix bool
	APIKey      KeyMode
}

// Pattern says which requests the route takes: "POST example.com/login?next".
func (r *Route) Pattern() string {
	text := r.Host + cmp.Or(r.Path, "/")
	if r.Query != "" {
		text += "?" + r.Query
	}
	return strings.TrimSpace(strings.Join(r.Methods, ",") + " " + text)
}

// Label names the route in a message, in quotes.
func (r *Route) Label() string { return strconv.Quote(cmp.Or(r.Name, r.Pattern())) }

// KeyMode says what a route makes of API keys.
type KeyMode uint8

// The values of a route's api_key, from the least strict to the most.
const (
	KeyInherit KeyMode = iota // as the next less specific route that matches
	KeyNone
	KeyOptional
	KeyRequired
)
