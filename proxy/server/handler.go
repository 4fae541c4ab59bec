package server

import (
	"net/http"
	"time"

	"go.uber.org/zap"

	"sluice/proxy/wire"
)

// pastDeadline interrupts a read or a write at once.
var pastDeadline = time.Unix(1, 0)

// handler runs around every request. It cuts off transfers that have stalled, and
// logs panics. An HTTP/1 response needs no timer here: wire.Conn times its writes.
type handler struct {
	next http.Handler
	log  *zap.Logger
}

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	defer h.abortOnPanic(r)
	var body *requestBody
	if r.ContentLength != 0 && !wire.IsGRPC(r) {
		body = newRequestBody(w, r)
		defer body.stopReading()
		r = r.WithContext(r.Context()) // a copy, since a handler must not change its request
		r.Body = body
	}
	if r.ProtoMajor == 2 {
		h.serveHTTP2(w, r, body)
	} else {
		h.next.ServeHTTP(w, r)
	}
}

// serveHTTP2 takes a nil body for a request whose body is not timed.
func (h handler) serveHTTP2(w http.ResponseWriter, r *http.Request, body *requestBody) {
	response := newHTTP2Response(w)
	h.next.ServeHTTP(response, r)
	if body != nil && !body.complete.Load() && response.FlushError() == nil {
		body.discardRest()
	}
	c := connOf(r.Context())
	c.unsent.watch(w, c)
}

// abortOnPanic logs a panic, unless it is the usual way to break off a response,
// and then has net/http break the response off.
func (h handler) abortOnPanic(r *http.Request) {
	cause := recover()
	if cause == nil {
		return
	}
	if cause != http.ErrAbortHandler { //nolint:errorlint // net/http compares it the same way
		h.log.Error("panic while serving a request", zap.Any("panic", cause), zap.Stack("stack"))
	}
	// An HTTP/1.0 client would take an orderly close for the end of the body.
	if !r.ProtoAtLeast(1, 1) {
		connOf(r.Context()).wire.Abort()
	}
	panic(http.ErrAbortHandler)
}
