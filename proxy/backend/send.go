package backend

import (
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"time"

	"sluice/proxy/backend/queue"
)

// Request says how to forward a client's request.
type Request struct {
	// Target is the request target to send, byte for byte.
	Target string
	// Client names who keeps to a URL, and to a signed-in connection.
	Client string
	// Turn says whose turn the request takes. Only a pool that is Capped needs it.
	Turn queue.Client
	// Delay is how long the request is held before it asks for a slot.
	Delay time.Duration
	// MaxBody is the longest body, in bytes, that may be forwarded. 0 is any length.
	MaxBody int64
	// Handle may be nil. It is not used after Send has returned.
	Handle *Handle
	// Header may be nil. It is called at most once, on the goroutine of Send.
	Header HeaderEditor
}

// HeaderEditor edits the outgoing headers, from which the hop-by-hop ones,
// Forwarded and X-Forwarded-For, -Host and -Proto are already gone. The values
// that it sets may still be read after the request is over.
type HeaderEditor interface {
	EditHeader(out http.Header)
}

// Send waits out the delay and for a slot, sends r to one of the pool's URLs, and
// returns once the final headers have come. It writes only 1xx responses to w.
// Exactly one result is nil.
//
// A client that hangs up does not end the wait for the headers: the backend is
// still at work, and the slot is still taken.
func (p *Pool) Send(w http.ResponseWriter, r *http.Request, req Request) (res *Response, failure *Failure) {
	pending := &Response{} // not pooled, because net/http may keep parts of it past Close
	s := &pending.sender
	s.init(p, w, r, req)
	defer func() {
		s.request.Header, s.request.Handle = nil, nil // the caller may reuse them for another request
		if res == nil {
			pending.Close()
		}
	}()
	if req.Handle != nil {
		req.Handle.attach(s)
	}
	err := p.admit(s)
	if err == nil {
		err = pending.fetch()
	}
	if err == nil {
		return pending, nil
	}
	s.request.closeClientIfUploading()
	if cause := s.request.abort.finish(); cause != nil {
		if err = cause; r.ProtoMajor == 1 {
			w.Header().Set("Connection", "close") // its reads fail from now on
		}
	}
	return nil, s.failure(err)
}

// fetch is the first of two passes through httputil, which prepares the request
// and passes on 1xx responses. The pass is stopped there, and Relay makes the second.
func (res *Response) fetch() error {
	s := &res.sender
	s.started = time.Now()
	s.settings = s.pool.settings.Load() // only now, as there may have been a reload during the wait
	res.proxy = httputil.ReverseProxy{
		Rewrite:      func(pr *httputil.ProxyRequest) { s.request.rewrite(pr.Out, s.settings) },
		Transport:    s,
		ErrorHandler: ignoreError,
		ErrorLog:     discardLog,
	}
	s.err = errMalformed // stays if httputil refuses to send the request
	res.proxy.ServeHTTP(&s.request.interim, s.request.in)
	if s.err != nil {
		return s.err
	}
	return res.accept(s.response)
}

var errStopPass = errors.New("the response is relayed later")

// httputil's reports are dropped, because the sender and the download know the causes better.
var discardLog = log.New(io.Discard, "", 0)

func ignoreError(http.ResponseWriter, *http.Request, error) {}
