// Package requesttest makes requests for tests.
package requesttest

import (
	"net/http"
	"strings"

	"sluice/proxy/request"
)

// Parse reads "METHOD target", and then one header a line.
func Parse(text string) *request.Request {
	lines := strings.Split(text, "\n")
	r := &request.Request{Header: http.Header{}}
	r.Method, r.Target, _ = strings.Cut(lines[0], " ")
	for _, line := range lines[1:] {
		if name, value, _ := strings.Cut(line, ": "); name == "Host" {
			r.Host = value
		} else {
			r.Header.Add(name, value)
		}
	}
	return r
}
