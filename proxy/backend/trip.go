package backend

import (
	"cmp"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"time"
)

// writerGrace is how long a finished response waits to hear that its request was
// written whole, before the connection is given up.
const writerGrace = 50 * time.Millisecond

// trip is the state of a connection's current request and response. While a goroutine
// writes the request, the first four fields are its alone.
type trip struct {
	sent    bool          // a byte of the request has left
	surplus int           // unless 0, the offset of a byte to leave out of the next write
	hungUp  bool          // a write failed, so the reading side is bound to fail too
	whole   bool          // all of the request has left
	writing chan struct{} // nil unless a goroutine writes the request; closed when it ends

	received int64
	inBody   bool
	last     bool // the connection ends with this response
	body     responseBody
}

// RoundTrip has net/http write the request and parse the response, on the
// caller's goroutine. An http.Transport would pass each between two more, which
// costs an eighth of a request's time. It ignores the request's context.
func (c *conn) RoundTrip(req *http.Request) (*http.Response, error) {
	if _, streamed := req.Body.(*upload); streamed || req.ContentLength > smallBody {
		// A backend may answer without reading the body.
		c.writing = make(chan struct{})
		go func() {
			defer close(c.writing)
			c.writeRequest(req)
		}()
	} else {
		c.writeRequest(req)
	}
	res, err := c.readResponse(req)
	if err == nil {
		return res, nil
	}
	c.discard()
	if c.writing != nil {
		<-c.writing // req may be sent again
	}
	return nil, cmp.Or(c.cause, err)
}

func (c *conn) writeRequest(req *http.Request) {
	err := req.Write(c.writer)
	if err == nil {
		err = c.writer.Flush()
	}
	// A backend that refuses a request answers and hangs up, and that answer counts.
	if c.whole = err == nil; !c.whole && !c.hungUp {
		c.fail(err)
	}
}

// readResponse returns the final response, and hands those before it to the request's trace.
func (c *conn) readResponse(req *http.Request) (*http.Response, error) {
	if err := <-c.turn; err != nil {
		return nil, err
	}
	for {
		res, err := http.ReadResponse(c.reader, req)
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

func (c *conn) beginBody(res *http.Response) {
	c.inBody, c.last = true, res.Close || res.StatusCode < http.StatusOK
	switch {
	case res.StatusCode == http.StatusSwitchingProtocols:
		res.Body = tunnel{c, c.reader}
	case res.Body == http.NoBody:
		c.body.ended = true
	default:
		c.body.source, res.Body = res.Body, &c.body
	}
}

// finished reports whether both messages have passed whole, and another may follow.
func (t *trip) finished() bool {
	if !t.body.ended || t.last {
		return false
	}
	if t.writing != nil {
		select {
		case <-t.writing:
		case <-time.After(writerGrace):
			return false
		}
	}
	return t.whole
}

// responseBody notes the body's end. Closing it does nothing, where net/http
// would read all the rest: an unfinished connection is closed instead.
type responseBody struct {
	source io.Reader
	ended  bool
}

func (b *responseBody) Read(p []byte) (int, error) {
	n, err := b.source.Read(p)
	b.ended = err == io.EOF
	return n, err
}

func (*responseBody) Close() error { return nil }
