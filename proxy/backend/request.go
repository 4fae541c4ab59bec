package backend

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// wellFormed refuses what HTTP/2 can carry but would change the meaning of an
// HTTP/1.1 request line, a bad name in Trailer, and an Upgrade header that httputil would fail on.
func (c *call) wellFormed() bool {
	r := c.in
	for name := range r.Trailer {
		if !httpguts.ValidHeaderFieldName(name) {
			return false
		}
	}
	if r.ProtoMajor == 2 {
		return !strings.Contains(c.target, " ") && httpguts.ValidHeaderFieldName(r.Method) && httpguts.ValidHostHeader(r.Host)
	}
	upgrade := r.Header["Upgrade"]
	return len(upgrade) == 0 || !strings.ContainsFunc(upgrade[0], func(r rune) bool { return r < ' ' || r > '~' })
}

// Shared header values, which nothing writes to.
var (
	noUserAgent = []string{""} // keeps net/http from sending its own
	identity    = []string{"identity"}
)

// rewrite turns httputil's copy of the request into the one to send.
func (c *call) rewrite(pr *httputil.ProxyRequest) {
	out := pr.Out
	*out = *out.WithContext(context.Background()) // to outlive the client
	if c.settings.Host != "" {
		out.Host = c.settings.Host
	}
	c.keepWebSocketOnly(out.Header)
	if c.upload != nil {
		// The original trailer map gets its values when the body ends.
		out.Body, out.Trailer = c.upload, c.in.Trailer
	} else if _, stated := out.Header["Content-Length"]; stated && c.body == nil {
		// Otherwise only POST, PUT and PATCH would keep "Content-Length: 0".
		out.Body, out.TransferEncoding = http.NoBody, identity
	}
	c.exchange.Prepare(out.Header)
	for usual, spelling := range c.settings.spellings {
		if values, ok := out.Header[usual]; ok {
			delete(out.Header, usual)
			out.Header[spelling] = values
		}
	}
	if _, ok := out.Header["User-Agent"]; !ok {
		out.Header["User-Agent"] = noUserAgent
	}
}

// keepWebSocketOnly turns any other upgrade into an ordinary request. A tunnel
// for h2c, say, would carry requests past the limits.
func (c *call) keepWebSocketOnly(h http.Header) {
	upgrade, asked := h["Upgrade"]
	if !asked {
		return
	}
	c.websocket = strings.EqualFold(upgrade[0], "websocket") && c.in.Method == http.MethodGet && c.in.ContentLength == 0
	if !c.websocket {
		delete(h, "Upgrade")
		delete(h, "Connection")
	}
}

// aim readies out for an attempt at e. The target goes into URL.Opaque, the one
// field that net/http sends without encoding it.
func (c *call) aim(out *http.Request, e *endpoint) {
	if c.body != nil {
		out.Body = io.NopCloser(bytes.NewReader(c.body))
	}
	*out.URL = url.URL{Scheme: e.scheme, Host: e.host, Opaque: c.target}
	if !strings.HasPrefix(c.target, "//") {
		return
	}
	// URL.RequestURI writes the scheme and a colon before such a target.
	switch {
	case c.conn != nil:
		out.URL.Scheme, c.conn.surplus = "", len(out.Method+" ")
	case out.Host != "": // HTTP/2 takes a scheme and host off again
		out.URL.Opaque = "//" + out.Host + c.target
	default:
		out.URL.Opaque = "//" + e.host + c.target
	}
}

// repeatable reports whether the request may run twice without harm.
func (c *call) repeatable() bool {
	switch c.in.Method {
	case http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace:
		return c.in.ContentLength == 0
	}
	return false
}
