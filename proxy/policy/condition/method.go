package condition

import (
	"net/http"
	"strings"

	"sluice/proxy/request"
	"sluice/proxy/route"
)

type withMethod string

// ParseMethod reads the field method. As in a route, GET includes HEAD.
func ParseMethod(text string) (Condition, error) {
	return withMethod(strings.ToUpper(text)), route.CheckMethod(text)
}

func (c withMethod) takes(method string) bool {
	return method == string(c) || c == http.MethodGet && method == http.MethodHead
}

// Test also reads the headers by which some backends let a request name another method.
func (c withMethod) Test(s *Subject) Result {
	r := s.request
	always := c.takes(r.Method)
	sometimes := always || c.takes(strings.ToUpper(r.Method)) || c.takes(r.PreflightMethod())
	for _, name := range request.MethodOverrides {
		s.headerLines(name, func(line string, _ bool) {
			takes := c.takes(strings.ToUpper(strings.TrimSpace(line)))
			always, sometimes = always && takes, sometimes || takes
		})
	}
	return (&readings{present: always, matched: sometimes}).result()
}

func (c withMethod) String() string { return "method " + string(c) }
