package backend

import (
	"context"
	"io"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// outgoing is a client's request in the form that a backend gets it.
type outgoing struct {
	Request
	in      *http.Request
	body    []byte     // nil unless the body is in memory
	upload  *upload    // nil unless the body is streamed
	ahead   *readAhead // nil unless the upload goes through a buffer
	interim interimWriter
	abort   abortState

	// These are nil until the request has to wait.
	waiting context.Context
	endWait context.CancelCauseFunc
}

func (o *outgoing) init(w http.ResponseWriter, r *http.Request, req Request) {
	o.Request, o.in, o.interim = req, r, interimWriter{ResponseWriter: w, request: o}
	if r.ContentLength != 0 {
		o.upload = newUpload(w, r, &o.abort)
	}
}

// check refuses a request that is not to be forwarded, and bounds a body of unknown length.
func (o *outgoing) check() error {
	switch size := o.in.ContentLength; {
	case !o.wellFormed():
		return errMalformed
	case o.MaxBody > 0 && size > o.MaxBody:
		return &http.MaxBytesError{Limit: o.MaxBody}
	case o.MaxBody > 0 && size < 0:
		o.upload.body = http.MaxBytesReader(nil, io.NopCloser(o.upload.body), o.MaxBody)
	}
	return o.abort.cause()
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

// waitContext returns the client's context, which endWait can cancel too.
func (o *outgoing) waitContext() context.Context {
	if o.waiting == nil {
		o.waiting, o.endWait = context.WithCancelCause(o.in.Context())
	}
	return o.waiting
}

// end frees what the request's body and its waits have taken.
func (o *outgoing) end() {
	o.upload.end()
	if o.ahead != nil {
		o.ahead.buffer.Close()
	}
	if o.endWait != nil {
		o.endWait(nil)
	}
}
