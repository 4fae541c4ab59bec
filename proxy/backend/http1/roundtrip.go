package http1

import (
	"cmp"
	"context"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"strings"
	"time"
)

// writerGrace is how long a finished response waits to hear that its request was
// written whole, before the connection is given up.
const writerGrace = 50 * time.Millisecond

// progress is how far a connection's current round trip has come. While a goroutine
// writes the request, the first four fields are its alone.
type progress struct {
	sent       bool          // a byte of the request has left
	sentAll    bool          // all of the request has left
	writeErr   error         // of the socket, which net/http would hide
	colonAt    int           // unless 0, the offset of a colon to leave out of the next write
	writerDone chan struct{} // nil unless a goroutine writes the request; closed when it ends

	begun  bool            // the request has been handed to its writer
	budget context.Context // nil unless UseBudget was called

	received   int64
	unread     []byte // a repaired head and what followed it, which come before the next bytes of the connection
	inBody     bool
	bodyRead   bool
	closeAfter bool // the connection ends with this response
}

// RoundTrip sends req and returns the final response. It ignores the cancellation
// of req's context. A URL.Opaque is sent as the request target, byte for byte.
//
// With duplex, another goroutine writes the request, so that the backend can answer
// without reading the body. Without it all happens on the caller's goroutine, which
// saves an eighth of a request's time over an http.Transport.
func (c *Conn) RoundTrip(req *http.Request, duplex bool) (*http.Response, error) {
	if strings.HasPrefix(req.URL.Opaque, "//") {
		// net/http writes the scheme and a colon before such a target, and no other
		// field of a URL goes out unencoded. So the colon is cut from its output.
		req.URL.Scheme, c.current.colonAt = "", len(req.Method+" ")
	}
	err := c.sendRequest(req, duplex)
	if err == nil {
		var res *http.Response
		if res, err = c.readResponse(req); err == nil {
			return res, nil
		}
	}
	c.Close()
	if c.current.writerDone != nil {
		<-c.current.writerDone // req may be sent again
	}
	return nil, cmp.Or(c.cause, err)
}

// Sent reports, after RoundTrip has failed, whether any of the request had left.
func (c *Conn) Sent() bool { return c.current.sent }

// Received reports, after RoundTrip has failed, whether any of a response had come.
func (c *Conn) Received() bool { return c.current.begun && c.current.received > 0 }

// readResponse returns the final response, and hands those before it to the request's trace.
func (c *Conn) readResponse(req *http.Request) (*http.Response, error) {
	for {
		res, err := c.readHead(req)
		if err != nil {
			return nil, err
		}
		if res.StatusCode/100 != 1 || res.StatusCode == http.StatusSwitchingProtocols {
			c.beginBody(res)
			return res, nil
		}
		if trace := httptrace.ContextClientTrace(req.Context()); trace != nil {
			if err := trace.Got1xxResponse(res.StatusCode, textproto.MIMEHeader(res.Header)); err != nil {
				return nil, err
			}
		}
	}
}

func (c *Conn) beginBody(res *http.Response) {
	c.current.inBody, c.current.closeAfter = true, res.Close || res.StatusCode < http.StatusOK
	switch {
	case res.StatusCode == http.StatusSwitchingProtocols:
		res.Body = tunnel{c}
	case res.Body == http.NoBody:
		c.current.bodyRead = true
	default:
		res.Body = &body{source: res.Body, conn: c}
	}
}

// reusable reports whether both messages have passed whole, and another may follow.
func (p *progress) reusable() bool {
	if !p.bodyRead || p.closeAfter || len(p.unread) > 0 {
		return false
	}
	if p.writerDone != nil {
		select {
		case <-p.writerDone:
		case <-time.After(writerGrace):
			return false
		}
	}
	return p.sentAll
}
