package server

import (
	"io"
	"net/http"
	"time"

	"go.uber.org/zap"

	"sluice/proxy/server/budget"
	"sluice/proxy/wire"
)

// pastDeadline interrupts a read or a write at once.
var pastDeadline = time.Unix(1, 0)

// handler runs around every request. It charges the request to the budget, cuts off
// transfers that have stalled, and logs panics.
type handler struct{ log *zap.Logger }

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := connOf(r.Context())
	defer h.abortOnPanic(c, r)
	// The descriptor is for the backend connection. Charging for it now means that a
	// request which the limits admit, and count, can also be forwarded.
	headers := requestHeaderCost(r)
	cost := budget.Amounts{budget.Descriptors: 1, budget.Memory: runningCost(r) + headers}
	if !c.account.StartRequest(cost) {
		panic(http.ErrAbortHandler)
	}
	defer c.account.EndRequest(cost)
	if r.ProtoMajor == 2 {
		serveHTTP2(c, w, r)
		c.unsent.watch(c, w, unsentCost+headers)
	} else {
		serveHTTP1(c, w, r)
	}
}

// serveHTTP1 needs no timer for the response, because wire.Conn times the socket's writes.
func serveHTTP1(c *conn, w http.ResponseWriter, r *http.Request) {
	c.inRequest.Store(true)
	defer c.inRequest.Store(false)
	if c.hasAmbiguousLength(r) {
		w = lastResponse{w}
		w.Header().Set("Connection", "close") // for a handler that writes nothing
	}
	if r.ContentLength != 0 {
		body := newRequestBody(w, r.Body, c.wire)
		defer body.stopReading()
		r = withBody(r, body)
	}
	c.next.ServeHTTP(w, r)
}

func serveHTTP2(c *conn, w http.ResponseWriter, r *http.Request) {
	defer c.buffered.endHTTP2Request(c.account, r.ContentLength != 0)
	response := newHTTP2Response(w)
	if r.ContentLength == 0 {
		c.next.ServeHTTP(response, r)
		return
	}
	counted := c.buffered.startHTTP2Body(r.Body)
	if wire.IsGRPC(r) { // which may rightly be silent for long
		c.next.ServeHTTP(response, withBody(r, counted))
		return
	}
	body := newRequestBody(w, counted, nil)
	defer body.stopReading()
	c.next.ServeHTTP(response, withBody(r, body))
	if !body.complete.Load() && response.FlushError() == nil {
		body.discardRest()
	}
}

// withBody returns a copy, since a handler must not change its request.
func withBody(r *http.Request, body io.ReadCloser) *http.Request {
	r = r.WithContext(r.Context())
	r.Body = body
	return r
}

// abortOnPanic logs a panic, unless it is the usual way to break off a response,
// and then has net/http break the response off.
func (h handler) abortOnPanic(c *conn, r *http.Request) {
	cause := recover()
	if cause == nil {
		return
	}
	if cause != http.ErrAbortHandler { //nolint:errorlint // net/http compares it the same way
		h.log.Error("panic while serving a request", zap.Any("panic", cause), zap.Stack("stack"))
	}
	// An HTTP/1.0 client would take an orderly close for the end of the body.
	if !r.ProtoAtLeast(1, 1) {
		c.wire.Abort()
	}
	panic(http.ErrAbortHandler)
}
