package backend

import (
	"maps"
	"net/http"
)

// interimWriter is the ResponseWriter of httputil's first pass, which writes only 1xx responses.
type interimWriter struct {
	http.ResponseWriter
	request *outgoing
	header  http.Header
}

func (w *interimWriter) Header() http.Header {
	if w.header == nil {
		w.header = http.Header{}
	}
	return w.header
}

func (w *interimWriter) WriteHeader(status int) {
	dropHopByHop(w.header)
	switch upload := w.request.upload; {
	case !w.request.in.ProtoAtLeast(1, 1): // HTTP/1.0 has no 1xx
	case status == http.StatusContinue:
		if upload != nil {
			select {
			case upload.proceed <- true:
			default: // the client did not ask, or has been told
			}
		}
	case upload != nil:
		upload.ifAttached(func(*lease) { writeInterim(w.ResponseWriter, status, w.header) })
	default:
		writeInterim(w.ResponseWriter, status, w.header)
	}
}

// writeInterim sends a 1xx response, leaving the headers that have been set for
// the final one in place.
func writeInterim(w http.ResponseWriter, status int, header http.Header) {
	h := w.Header()
	final := maps.Clone(h)
	clear(h)
	maps.Copy(h, header)
	w.WriteHeader(status)
	clear(h)
	maps.Copy(h, final)
}
