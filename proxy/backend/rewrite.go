package backend

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// closeClientIfUploading gives up on the client's connection if the answer goes out
// before the upload is in. net/http would otherwise hold the answer back and
// swallow the rest of the body.
func (o *outgoing) closeClientIfUploading() {
	if o.upload != nil && !o.upload.complete.Load() && o.in.ProtoMajor == 1 {
		o.upload.client.Header().Set("Connection", "close")
	}
}

// Shared header values, which nothing writes to.
var (
	noUserAgent = []string{""} // keeps net/http from sending its own
	zero        = []string{"0"}
	identity    = []string{"identity"}
)

// rewrite turns httputil's copy of the request into the one to send.
func (o *outgoing) rewrite(out *http.Request, s *settings) {
	*out = *out.WithContext(context.Background()) // to outlive the client
	if s.Host != "" {
		out.Host = s.Host
	}
	o.dropUnlistedUpgrade(out.Header, s.Upgrades)
	if o.upload != nil {
		// The original trailer map gets its values when the body ends.
		out.Body, out.Trailer = o.upload, o.in.Trailer
	} else if _, stated := out.Header["Content-Length"]; stated && o.body == nil {
		keepZeroLength(out)
	}
	if o.Header != nil {
		o.Header.EditHeader(out.Header)
	}
	for usual, spelling := range s.spellings {
		if values, ok := out.Header[usual]; ok {
			delete(out.Header, usual)
			out.Header[spelling] = values
		}
	}
	keepUserAgents(out.Header)
}

// keepZeroLength keeps a "Content-Length: 0", which a client may have signed. Left to
// itself, net/http sends one only for POST, PUT and PATCH.
func keepZeroLength(out *http.Request) {
	out.Body, out.TransferEncoding = http.NoBody, identity
	if out.Method == http.MethodGet || out.Method == http.MethodHead {
		out.Header["content-length"] = zero // net/http writes a name in another spelling as it is
	}
}

// keepUserAgents sends the client's lines, be they none, empty or several. Under
// the usual spelling net/http sends only the first, and its own in place of none.
func keepUserAgents(h http.Header) {
	switch lines := h["User-Agent"]; {
	case len(lines) == 0:
		h["User-Agent"] = noUserAgent
	case len(lines) > 1 || lines[0] == "":
		h["User-Agent"], h["user-agent"] = noUserAgent, lines
	}
}

// dropUnlistedUpgrade turns a request for a protocol other than WebSocket and those listed
// into an ordinary one. A tunnel for h2c, say, would carry requests past the limits.
func (o *outgoing) dropUnlistedUpgrade(h http.Header, listed []string) {
	upgrade, asked := h["Upgrade"]
	if !asked {
		return
	}
	is := func(protocol string) bool { return strings.EqualFold(upgrade[0], protocol) }
	allowed := is("websocket") && o.in.Method == http.MethodGet || slices.ContainsFunc(listed, is)
	if !allowed || o.in.ContentLength != 0 {
		delete(h, "Upgrade")
		delete(h, "Connection")
	}
}

// setURLAndBody readies out for an attempt at e. The target goes into URL.Opaque,
// the one field that net/http sends without encoding it.
func (o *outgoing) setURLAndBody(out *http.Request, e *endpoint) {
	*out.URL = url.URL{Scheme: e.scheme, Host: e.host, Opaque: o.Target}
	if o.body != nil {
		out.Body = io.NopCloser(bytes.NewReader(o.body))
	}
}

// keepDoubleSlash protects a target that starts with "//" from net/http's HTTP/2
// client, which takes its first segment for a host. Given the true host in front,
// that client removes it and sends the rest as it is.
func keepDoubleSlash(out *http.Request) {
	if strings.HasPrefix(out.URL.Opaque, "//") {
		out.URL.Opaque = "//" + cmp.Or(out.Host, out.URL.Host) + out.URL.Opaque
	}
}

// repeatable reports whether the request may run twice without harm.
func (o *outgoing) repeatable() bool {
	switch o.in.Method {
	case http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace:
		return o.in.ContentLength == 0
	}
	return false
}
