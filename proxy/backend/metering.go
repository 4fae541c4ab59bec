package backend

import (
	"io"
	"net/http"
	"time"

	"sluice/proxy/wire"
	"sluice/proxy/wire/copybuf"
)

// readOnFor is how long a body that is being copied is still read after its client has gone.
const readOnFor = 5 * time.Minute

// Usage is what a request took of its backend.
type Usage struct {
	// Time runs from the sending of the request to the end of the response or, for a tunnel, to its start.
	// It leaves out the time for which the backend had to wait for the client.
	Time     time.Duration
	BodySize int64
	Complete bool        // the body came to its end
	Hidden   http.Header // the trailers that Hide kept from the client
}

// CopyBody has the body written to w as it comes from the backend, to its end even
// if the client leaves. It comes before Relay, and w is not used after Close.
// Another goroutine may write to w.
func (res *Response) CopyBody(w io.Writer) { res.download.copyTo = w }

// Hide keeps the headers and trailers of these canonical names from the client. It comes before Relay.
func (res *Response) Hide(names []string) {
	res.download.hidden = append(res.download.hidden, names...)
	for _, name := range names {
		delete(res.Header, name)
		delete(res.sender.response.Trailer, name) // so that it is not announced
	}
}

// Usage is final after Close.
func (res *Response) Usage() Usage { return res.download.usage }

// backendTime is the time since the request was sent, less the waits for its upload.
func (s *sender) backendTime() time.Duration {
	return time.Since(s.started) - s.request.upload.clientTime()
}

// backendTime also leaves out the waits for the client to take the response.
func (d *download) backendTime() time.Duration {
	d.endPause()
	return d.sender.backendTime() - d.paused
}

func (d *download) endPause() {
	if !d.lastRead.IsZero() {
		d.paused, d.lastRead = d.paused+time.Since(d.lastRead), time.Time{}
	}
}

func (d *download) startReadingOn() { d.readUntil.CompareAndSwap(nil, new(time.Now().Add(readOnFor))) }

// readOn reads the rest of a copied body without its client. Usage tells whether it came to its end.
func (d *download) readOn() {
	d.startReadingOn()
	d.maxPause = min(d.maxPause, wire.StallTimeout)
	piece := copybuf.Get(0)
	defer copybuf.Put(piece)
	for d.err == nil {
		_, _ = d.readBackend(piece)
	}
}

// takeHidden moves the hidden trailers out of those that have come with the body's end.
func (d *download) takeHidden(trailer http.Header) {
	for _, name := range d.hidden {
		if values := trailer[name]; values != nil {
			if d.usage.Hidden == nil {
				d.usage.Hidden = http.Header{}
			}
			d.usage.Hidden[name] = values
			delete(trailer, name)
		}
	}
}
