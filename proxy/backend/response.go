package backend

import (
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"time"
)

// Response is a backend's final answer, of which the client has seen nothing yet.
// The caller defers Close and then calls Relay, on the goroutine that called Send.
type Response struct {
	Status int
	// Header may be edited until Relay. Except after a 101 it is the map of the
	// ResponseWriter, so a caller that answers in its own way must clear it.
	Header http.Header

	sender   sender
	proxy    httputil.ReverseProxy
	download download
	writer   relayWriter
	// endless is true for an event stream or a tunnel, which holds no slot and may be silent.
	endless bool
	closed  bool
}

// Relay writes the response to the client, or runs the tunnel after a 101. It
// panics with http.ErrAbortHandler when the response breaks off, so that the
// client sees it as incomplete.
func (res *Response) Relay() {
	s := &res.sender
	if res.endless {
		s.slot.release()
		s.lease.allowEviction(s.request.in)
	}
	s.request.abort.startRelaying()
	res.writer.request, res.writer.download, res.writer.abort = s.request.in, &res.download, &s.request.abort
	var ok bool
	if res.Status == http.StatusSwitchingProtocols {
		s.response.Body, res.download.usage.Time = s.body, time.Since(s.started)
		res.secondPass(s.request.in) // httputil compares its Upgrade header with the response's
		ok = res.writer.hijacked
	} else {
		s.request.closeClientIfUploading()
		s.response.Body = res.download.begin(s, res.Header, res.endless)
		res.relayBody()
		ok = res.download.relayed && !res.writer.failed
	}
	if s.request.abort.finish() != nil || res.download.clientDropped.Load() || !ok {
		panic(http.ErrAbortHandler)
	}
}

// relayBody spares the second pass an HTTP/1 body that has a known length or is all there.
// It has no trailers, and relayWriter flushes it, so httputil would only copy it.
func (res *Response) relayBody() {
	d, from := &res.download, res.sender.response
	if !d.endIsKnown() || res.endless || from.ProtoMajor != 1 {
		res.secondPass(emptyRequest)
		return
	}
	defer d.Close()
	buffer := d.Get()
	defer d.Put(buffer)
	res.writer.WriteHeader(res.Status)
	_, _ = io.CopyBuffer(&res.writer, d, buffer) // both ends record their failures
}

// The second pass sends no request, so it starts from the one that costs httputil
// least to copy, and swaps in one that it need not complete. Nothing writes to these.
var (
	emptyRequest    = &http.Request{URL: &url.URL{}}
	completeRequest = &http.Request{Header: http.Header{"User-Agent": noUserAgent}}
)

func skipRewrite(pr *httputil.ProxyRequest) {
	if pr.In == emptyRequest {
		pr.Out = completeRequest
	}
}

// secondPass has httputil relay the response that the first pass fetched.
func (res *Response) secondPass(r *http.Request) {
	res.proxy.Rewrite = skipRewrite
	res.proxy.Transport, res.proxy.BufferPool = fetched{res.sender.response}, &res.download
	res.proxy.ServeHTTP(&res.writer, r)
}

// fetched is a RoundTripper that returns a response which has already come.
type fetched struct{ response *http.Response }

func (f fetched) RoundTrip(*http.Request) (*http.Response, error) { return f.response, nil }

// Close frees the slot and the connection. Later calls do nothing.
func (res *Response) Close() {
	if res.closed {
		return
	}
	res.closed = true
	_ = res.sender.request.abort.finish()
	res.sender.request.end()
	res.sender.lease.end() // first, so that the slot's next holder finds the connection
	res.sender.slot.release()
	res.download.end()
	if res.download.broken {
		// Without the headers the client might think that nothing ran, and repeat it.
		_ = res.writer.FlushError()
	}
}
