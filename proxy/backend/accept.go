package backend

import (
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// accept checks the backend's final headers and fills in res.
func (res *Response) accept(from *http.Response) error {
	res.Status, res.writer.ResponseWriter = from.StatusCode, res.sender.request.interim.ResponseWriter
	switch {
	case res.Status == http.StatusSwitchingProtocols:
		if !switchesTo(res.sender.upgrade, from.Header) {
			return errUpgrade
		}
		res.Header, res.endless = from.Header, true
		from.Request = nil // or net/http would give the 101 to a POST a Content-Length
	case res.Status < http.StatusOK: // net/http would panic on "099"
		return errStatus
	default:
		dropHopByHop(from.Header)
		contentType := from.Header["Content-Type"]
		res.endless = len(contentType) > 0 && hasPrefixFold(contentType[0], "text/event-stream")
		res.Header = res.writer.Header()
		moveHeader(res.Header, from)
	}
	return nil
}

func switchesTo(protocol string, h http.Header) bool {
	return protocol != "" && strings.EqualFold(h.Get("Upgrade"), protocol) && httpguts.HeaderValuesContainsToken(h["Connection"], "upgrade")
}

// moveHeader hands the headers over as they are, which is much cheaper than
// httputil's adding them value by value.
func moveHeader(to http.Header, from *http.Response) {
	for name, values := range from.Header {
		if present := to[name]; len(present) > 0 {
			values = append(present[:len(present):len(present)], values...)
		}
		to[name] = values
	}
	from.Header = nil
	// As ResponseWriter documents, a nil value keeps net/http from making one up.
	for _, name := range [...]string{"Content-Type", "Content-Length"} {
		if _, ok := to[name]; !ok {
			to[name] = nil
		}
	}
}
