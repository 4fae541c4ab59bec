package server

import (
	"crypto/tls"
	"net"
	"net/http"
)

// readAhead is the most that net/http reads beyond the request that it is serving.
const readAhead = 4 << 10

// usualHeaderLines is how many lines a request that comes in one read may have without
// a charge of their own. Most requests are like that, and its handler charges for it anyway.
const usualHeaderLines = 40

// manyHeaderLines is more than ordinary clients send. An unfinished block that has
// more is charged at once for the most that it can become. So a flood of such blocks is
// closed before net/http has spent time and memory on parsing all of them.
const manyHeaderLines = 200

// http2Preface is how a client starts HTTP/2 without TLS (RFC 9113, section 3.4).
const http2Preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"

// http1Conn is a connection as net/http reads it, above TLS. It watches the text go
// by for two things that net/http does not tell: how much memory a request's
// unfinished headers take, and whether a request's length is ambiguous.
type http1Conn struct {
	halfCloser
	conn    *conn
	lines   lineScanner
	charged int64 // the cost that the account has for unfinished headers
	// manyHeaders is set while the unfinished block has more than manyHeaderLines.
	manyHeaders bool

	// prefaceLeft is what must still come for this to be HTTP/2 after all.
	// It is empty once that is settled.
	prefaceLeft string
}

type halfCloser interface {
	net.Conn
	CloseWrite() error
}

// secureHTTP1Conn is an http1Conn on TLS.
type secureHTTP1Conn struct {
	*http1Conn
	tls *tls.Conn
}

// ConnectionState is where net/http gets Request.TLS from. It does not document
// that, so TestHTTP1RequestKnowsOfTLS holds it.
func (c secureHTTP1Conn) ConnectionState() tls.ConnectionState { return c.tls.ConnectionState() }

func (c *http1Conn) Read(p []byte) (int, error) {
	if c.conn.isHTTP2 {
		return c.halfCloser.Read(p)
	}
	c.chargeHeaders(0) // for what was read ahead, or to take back the last request's charge
	n, err := c.halfCloser.Read(p)
	if n == 0 {
		return n, err
	}
	c.conn.buffered.clear()
	c.matchPreface(p[:n])
	finished := c.lines.scan(p[:n])
	c.manyHeaders = finished == 0 && c.lines.count > manyHeaderLines && !c.conn.inRequest.Load()
	if c.lines.sawContentLength {
		c.conn.sawContentLength.Store(true)
	}
	if c.lines.sawTransferEncoding {
		c.conn.sawTransferEncoding.Store(true)
	}
	if !c.chargeHeaders(finished) { // before net/http spends the memory
		return 0, net.ErrClosed
	}
	return n, err
}

// chargeHeaders charges for the unfinished block of headers, and for the lines of those
// that have just been finished. What is read during a request is its body, apart
// from the read-ahead. It reports false if the connection has had to close.
func (c *http1Conn) chargeHeaders(finishedLines int) (open bool) {
	var cost int64
	switch {
	case c.conn.inRequest.Load():
		const shortestField = len("a:\n")
		c.lines.count, c.lines.size = min(c.lines.count, readAhead/shortestField), min(c.lines.size, readAhead)
	case c.manyHeaders:
		cost = maxHeaderCost
	case c.lines.size > 0 || finishedLines > usualHeaderLines:
		cost = min(headerCost(c.lines.count+finishedLines, c.lines.size), maxHeaderCost)
	}
	change := cost - c.charged
	c.charged = cost
	return change == 0 || c.conn.account.Add(memory(change))
}

func (c *http1Conn) matchPreface(text []byte) {
	if c.prefaceLeft == "" {
		return
	}
	n := min(len(text), len(c.prefaceLeft))
	if string(text[:n]) != c.prefaceLeft[:n] {
		c.prefaceLeft = ""
		return
	}
	if c.prefaceLeft = c.prefaceLeft[n:]; c.prefaceLeft == "" {
		c.conn.startHTTP2()
	}
}

// hasAmbiguousLength reports whether a proxy in front of Sluice could disagree on where
// the HTTP/1 request r ends, so that the connection must close after it (RFC 9112,
// section 6.1). net/http removes the offending header, so the evidence is that
// such a line has come on the connection. A false alarm only costs a new connection.
func (c *conn) hasAmbiguousLength(r *http.Request) bool {
	if r.ProtoMinor == 0 {
		return c.sawTransferEncoding.Load()
	}
	return len(r.TransferEncoding) > 0 && c.sawContentLength.Load()
}
