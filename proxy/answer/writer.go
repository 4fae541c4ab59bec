package answer

import (
	"net/http"
	"strconv"
	"time"

	"sluice/proxy/challenge"
	"sluice/proxy/policy"
	"sluice/proxy/wire"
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

// Write answers a request that has been matched, and returns the size of the body.
func (wr *Writer) Write(w http.ResponseWriter, r *http.Request, a *Answer, m *policy.Match) int64 {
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
	wr.setLimitHeaders(h, m.Charges)
	if wire.IsGRPC(r) {
		a.writeGRPC(w)
		return 0
	}
	contentType, body := wr.body(r, a, m)
	h["Content-Type"], h["Cache-Control"] = contentType, noStore
	if a.Challenge != nil {
		challenge.SetHeaders(h)
		h["Content-Length"] = []string{strconv.Itoa(len(body))} // or net/http would send so long a body in chunks
	}
	w.WriteHeader(a.Status)
	n, _ := wire.WriteJoined(w, r, body) // it fails only for a client that has left
	return int64(n)
}

func (wr *Writer) body(r *http.Request, a *Answer, m *policy.Match) (contentType []string, body []byte) {
	switch {
	case a.Status == http.StatusNoContent:
		return nil, nil
	case a.Document != nil:
		return jsonType, a.Document
	case a.Challenge != nil:
		page := challenge.Page{Network: m.Client.Network(), Target: r.URL.RequestURI(), Message: a.detail, RetrySeconds: int(wholeSeconds(a.RetryAfter))}
		wr.buffer = a.Challenge.AppendPage(wr.buffer[:0], page, time.Now())
		return htmlType, wr.buffer
	case prefersHTML(r.Header["Accept"]):
		wr.buffer = a.appendPage(wr.buffer[:0])
		return htmlType, wr.buffer
	}
	wr.buffer = a.appendProblem(wr.buffer[:0], m)
	return problemType, wr.buffer
}
