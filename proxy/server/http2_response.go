package server

import (
	"net/http"

	"sluice/proxy/wire"
)

// http2WriteSize is how much of a response a client must take in each wire.StallTimeout.
const http2WriteSize = 32 << 10

// http2Response is a response whose writes fail when they stall. An HTTP/2 client
// can stall one stream through flow control while the socket goes on moving bytes.
type http2Response struct {
	http.ResponseWriter
	watchdog wire.Watchdog
}

func newHTTP2Response(w http.ResponseWriter) *http2Response {
	r := &http2Response{ResponseWriter: w}
	r.watchdog.Interrupt = r.interrupt
	return r
}

func (r *http2Response) interrupt() {
	_ = http.NewResponseController(r.ResponseWriter).SetWriteDeadline(pastDeadline)
}

func (r *http2Response) Write(p []byte) (written int, err error) {
	defer r.watchdog.Disarm()
	for {
		r.watchdog.Arm(wire.StallTimeout, nil)
		n, err := r.ResponseWriter.Write(p[written:min(len(p), written+http2WriteSize)])
		if written += n; err != nil || written == len(p) {
			return written, err
		}
	}
}

func (r *http2Response) FlushError() error {
	r.watchdog.Arm(wire.StallTimeout, nil)
	defer r.watchdog.Disarm()
	return http.NewResponseController(r.ResponseWriter).Flush()
}

func (r *http2Response) Unwrap() http.ResponseWriter { return r.ResponseWriter }
