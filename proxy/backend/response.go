package backend

import (
	"bufio"
	"io"
	"maps"
	"net"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"

	"sluice/proxy/wire"
)

// respond takes the backend's final headers, before httputil writes them.
func (c *call) respond(res *http.Response) error {
	c.answered = true
	if res.StatusCode == http.StatusSwitchingProtocols {
		return c.acceptTunnel(res)
	}
	if res.StatusCode < http.StatusOK { // net/http would panic on "099"
		return errStatus
	}
	contentType := res.Header["Content-Type"]
	events := len(contentType) > 0 && hasPrefixFold(contentType[0], "text/event-stream")
	c.moveHeader(res)
	c.exchange.Respond(res.StatusCode, c.out.Header()) // after the move, so that only one map grows
	c.closeIfUploading()

	limit := c.settings.stallTimeout()
	if events || wire.IsGRPC(c.in) {
		limit = forever
	}
	c.download.begin(c, res, limit)
	if events {
		c.freeSlot()
	}
	return nil
}

// moveHeader hands the headers over as they are, which is much cheaper than
// httputil's adding them value by value.
func (c *call) moveHeader(res *http.Response) {
	h := c.out.Header()
	for name, values := range res.Header {
		if present := h[name]; len(present) > 0 {
			values = append(present[:len(present):len(present)], values...)
		}
		h[name] = values
	}
	res.Header = nil
	// A name without a value keeps net/http from making one up.
	for _, name := range [...]string{"Content-Type", "Content-Length"} {
		if _, ok := h[name]; !ok {
			h[name] = nil
		}
	}
}

func (c *call) acceptTunnel(res *http.Response) error {
	if !c.websocket || !strings.EqualFold(res.Header.Get("Upgrade"), "websocket") ||
		!httpguts.HeaderValuesContainsToken(res.Header["Connection"], "upgrade") {
		return errUpgrade
	}
	c.exchange.Respond(res.StatusCode, res.Header)
	c.freeSlot()
	return nil
}

// writeInterim sends a 1xx response, leaving the headers that have been set for
// the final one in place.
func (c *call) writeInterim(status int, header http.Header) {
	h := c.out.Header()
	final := maps.Clone(h)
	clear(h)
	maps.Copy(h, header)
	c.out.WriteHeader(status)
	clear(h)
	maps.Copy(h, final)
}

// relay is a call as the ResponseWriter that httputil writes to.
type relay call

func (r *relay) Header() http.Header {
	if r.answered {
		return r.out.Header()
	}
	if r.interim == nil {
		r.interim = http.Header{}
	}
	return r.interim
}

func (r *relay) WriteHeader(status int) {
	switch {
	case r.answered:
		r.out.WriteHeader(status)
	case !r.in.ProtoAtLeast(1, 1): // HTTP/1.0 has no 1xx
	case status == http.StatusContinue:
		if r.upload != nil {
			select {
			case r.upload.proceed <- true:
			default: // the client did not ask, or has been told
			}
		}
	case r.upload != nil:
		r.upload.whileWaiting(func(c *call) { c.writeInterim(status, c.interim) })
	default:
		(*call)(r).writeInterim(status, r.interim)
	}
}

// Write passes on each piece as it comes. httputil does that only for a body of
// unknown length.
func (r *relay) Write(p []byte) (int, error) {
	n, err := r.out.Write(p)
	if err == nil && r.download.size >= 0 {
		err = r.FlushError()
	}
	return n, err
}

// FlushError leaves the last piece for net/http to send with the response's end.
func (r *relay) FlushError() error {
	if r.download.complete.Load() {
		return nil
	}
	return http.NewResponseController(r.out).Flush()
}

func (r *relay) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	client, buffered, err := http.NewResponseController(r.out).Hijack()
	if err != nil {
		return nil, nil, err
	}
	r.hijacked = true
	early := io.LimitReader(buffered, int64(buffered.Reader.Buffered()))
	return tunnel{client, io.MultiReader(early, client)}, buffered, nil
}

// tunnel is one end of a WebSocket. It starts with the frames that came
// with the handshake, which httputil would lose. Neither end has CloseWrite, so
// when one side hangs up both are closed.
type tunnel struct {
	net.Conn
	reader io.Reader
}

func (t tunnel) Read(p []byte) (int, error) { return t.reader.Read(p) }
