package proxy

import (
	"bytes"
	"io"
	"net/http"

	"sluice/proxy/request"
	"sluice/proxy/wire"
)

// peekedBody reads the start of a request's body for a limit, and puts it back for the backend.
type peekedBody struct {
	r           *http.Request // a copy of the client's, once the body has been read
	read, whole bool
	start       []byte
}

func (b *peekedBody) Bytes() ([]byte, bool) {
	if b.read || b.r.ContentLength > request.MaxBody || wire.IsGRPC(b.r) {
		return b.start, b.whole
	}
	body := b.r.Body
	var err error
	b.start, err = io.ReadAll(io.LimitReader(body, request.MaxBody+1))
	b.read, b.whole = true, err == nil && len(b.start) <= request.MaxBody
	var rest io.Reader = body
	if err != nil {
		rest = failedReader{err}
	}
	// A handler must not change the request that it was given.
	b.r = b.r.WithContext(b.r.Context())
	b.r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(b.start), rest))
	if b.r.Header["Expect"] != nil { // reading has made net/http answer it
		b.r.Header = b.r.Header.Clone()
		delete(b.r.Header, "Expect")
	}
	return b.start, b.whole
}

// failedReader repeats an error, so that it is answered as that of any other upload is.
type failedReader struct{ err error }

func (f failedReader) Read([]byte) (int, error) { return 0, f.err }
