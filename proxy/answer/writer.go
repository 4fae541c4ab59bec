package answer

import (
	"net/http"
	"strconv"

	"sluice/proxy/policy"
)

// Header values that all responses share. net/http only reads them.
var (
	problemType  = []string{"application/problem+json"}
	jsonType     = []string{"application/json"}
	htmlType     = []string{"text/html; charset=utf-8"}
	noStore      = []string{"no-store"}
	closeAfter   = []string{"close"}
	allowed      = []string{"true"}
	varyByOrigin = []string{"Origin"}
	exposed      = []string{"Retry-After, " + limitHeaderNames}
)

// A Writer writes the answer to one request at a time. Reusing one saves allocations.
type Writer struct {
	LimitHeaders bool // whether responses describe the limits
	buffer       []byte
}

// Write answers a request that had the given charges.
func (wr *Writer) Write(w http.ResponseWriter, r *http.Request, a *Answer, charges policy.Charges) {
	h := w.Header()
	if a.RetryAfter > 0 {
		h["Retry-After"] = []string{strconv.FormatInt(wholeSeconds(a.RetryAfter), 10)}
	}
	if a.authenticate != nil {
		h["Www-Authenticate"] = a.authenticate
	}
	if a.allowHeaders != nil {
		h["Access-Control-Allow-Headers"] = a.allowHeaders
	}
	if origin := r.Header["Origin"]; len(origin) > 0 {
		// A page that sends cookies may read only an answer that names its origin.
		// None of these answers depends on cookies for more than its counts.
		h["Access-Control-Allow-Origin"], h["Access-Control-Allow-Credentials"] = origin[:1:1], allowed
		h[headerExpose], h["Vary"] = exposed, varyByOrigin
	}
	if r.ContentLength != 0 && r.ProtoMajor == 1 {
		h["Connection"] = closeAfter // or net/http would read the upload before it answers
	}
	wr.setLimitHeaders(h, charges)
	contentType, body := wr.body(r, a, charges)
	h["Content-Type"], h["Cache-Control"] = contentType, noStore
	w.WriteHeader(a.Status)
	_, _ = w.Write(body) // it fails only for a client that has left
}

func (wr *Writer) body(r *http.Request, a *Answer, charges policy.Charges) (contentType []string, body []byte) {
	switch {
	case a.Status == http.StatusNoContent:
		return nil, nil
	case a.Document != nil:
		return jsonType, a.Document
	case prefersHTML(r.Header["Accept"]):
		wr.buffer = a.appendPage(wr.buffer[:0])
		return htmlType, wr.buffer
	}
	wr.buffer = a.appendProblem(wr.buffer[:0], charges)
	return problemType, wr.buffer
}
