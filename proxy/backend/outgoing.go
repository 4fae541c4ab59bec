package backend

import (
	"bytes"
	"io"
	"net/http"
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
