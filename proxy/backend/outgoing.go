package backend

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"

	"sluice/proxy/wire"
)

const (
	// smallBody is the size up to which a body usually comes with its headers.
	smallBody = 4 << 10
	// maxReadAhead is the largest body that is read before its request waits.
	maxReadAhead = 64 << 10
)

// outgoing is a client's request in the form that a backend gets it.
type outgoing struct {
	Request
	in        *http.Request
	websocket bool
	body      []byte  // nil unless the body is in memory
	upload    *upload // nil unless the body is streamed
	interim   interimWriter
}

func (o *outgoing) init(w http.ResponseWriter, r *http.Request, req Request) {
	o.Request, o.in, o.interim = req, r, interimWriter{ResponseWriter: w, request: o}
	if r.ContentLength != 0 {
		o.upload = newUpload(w, r)
	}
}

// wellFormed refuses what HTTP/2 can carry but would change the meaning of an
// HTTP/1.1 request line, a bad name in Trailer, and an Upgrade header that httputil would fail on.
func (o *outgoing) wellFormed() bool {
	r := o.in
	for name := range r.Trailer {
		if !httpguts.ValidHeaderFieldName(name) {
			return false
		}
	}
	if r.ProtoMajor == 2 {
		return !strings.Contains(o.Target, " ") && httpguts.ValidHeaderFieldName(r.Method) && httpguts.ValidHostHeader(r.Host)
	}
	upgrade := r.Header["Upgrade"]
	return len(upgrade) == 0 || !strings.ContainsFunc(upgrade[0], func(r rune) bool { return r < ' ' || r > '~' })
}

// readBeforeWaiting takes in the body, if it is small enough. Until the body has
// been read, net/http cannot notice that the client of a waiting request hangs up.
func (o *outgoing) readBeforeWaiting() error { return o.readAhead(maxReadAhead, io.ReadFull) }

// readAhead applies read to a body of at most the given size. If that yields all
// of it, the request goes on with the body in memory and has no upload.
func (o *outgoing) readAhead(most int64, read func(io.Reader, []byte) (int, error)) error {
	u, size := o.upload, o.in.ContentLength
	if u == nil || size < 0 || size > most || u.proceed != nil || o.in.Trailer != nil || wire.IsGRPC(o.in) {
		return nil
	}
	body := make([]byte, size)
	n, err := read(u.body, body)
	switch {
	case n == len(body):
		o.body, o.upload = body, nil
	case err != nil:
		return uploadError{err}
	default:
		u.body = io.MultiReader(bytes.NewReader(body[:n]), u.body)
	}
	return nil
}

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
	identity    = []string{"identity"}
)

// rewrite turns httputil's copy of the request into the one to send.
func (o *outgoing) rewrite(out *http.Request, s *settings) {
	*out = *out.WithContext(context.Background()) // to outlive the client
	if s.Host != "" {
		out.Host = s.Host
	}
	o.keepWebSocketOnly(out.Header)
	if o.upload != nil {
		// The original trailer map gets its values when the body ends.
		out.Body, out.Trailer = o.upload, o.in.Trailer
	} else if _, stated := out.Header["Content-Length"]; stated && o.body == nil {
		// Otherwise only POST, PUT and PATCH would keep "Content-Length: 0".
		out.Body, out.TransferEncoding = http.NoBody, identity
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
	if _, ok := out.Header["User-Agent"]; !ok {
		out.Header["User-Agent"] = noUserAgent
	}
}

// keepWebSocketOnly turns any other upgrade into an ordinary request. A tunnel
// for h2c, say, would carry requests past the limits.
func (o *outgoing) keepWebSocketOnly(h http.Header) {
	upgrade, asked := h["Upgrade"]
	if !asked {
		return
	}
	o.websocket = strings.EqualFold(upgrade[0], "websocket") && o.in.Method == http.MethodGet && o.in.ContentLength == 0
	if !o.websocket {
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
