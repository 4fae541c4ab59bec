package server

import (
	"net/http"

	"sluice/proxy/server/budget"
)

// These estimate, in bytes, the memory that a client makes the process keep. Most of
// it is inside net/http, where it cannot be counted, so the figures come from
// measurement. TestEstimatesCoverRealMemory fails when they fall far short.
const (
	connectionCost = 24 << 10 // buffers and a goroutine
	tlsCost        = 24 << 10 // more, for TLS's buffers and keys
	// http2Cost covers more goroutines, the header tables and one unfinished block of headers.
	http2Cost = 104 << 10
	// requestCost covers the handler, its backend connection and their buffers.
	requestCost = 112 << 10
	// streamCost is what a tunnel or an HTTP/2 stream takes beyond that.
	streamCost = 80 << 10
	// unsentCost is an HTTP/2 response that waits for flow control after its handler has returned.
	unsentCost = 48 << 10

	headerFieldCost = 256     // a map entry in the request, and one in the copy for the backend
	headerByteCost  = 3       // the text, and the buffers that grew to hold it
	maxHeaderCost   = 3 << 20 // maxHeaderBytes of the shortest fields

	// A TLS handshake that is longer than browsers send is charged at once for the most that it
	// can take, so that a flood of them is closed before TLS has buffered them all.
	longHandshake     = 8 << 10
	longHandshakeCost = 256 << 10

	// A byte that TLS or HTTP/2 has buffered costs bufferedByteCost, since buffers grow
	// by doubling. Neither keeps more than maxBufferedCost, however much it reads.
	bufferedByteCost = 2
	maxBufferedCost  = http2Window * 5 / 4
)

func memory(bytes int64) budget.Amounts { return budget.Amounts{budget.Memory: bytes} }

func headerCost(fields, bytes int) int64 { return int64(fields*headerFieldCost + bytes*headerByteCost) }

// runningCost is the memory of r while its handler runs, apart from its headers.
func runningCost(r *http.Request) int64 {
	if r.ProtoMajor == 2 || len(r.Header["Upgrade"]) > 0 {
		return requestCost + streamCost
	}
	return requestCost
}

// requestHeaderCost is the memory of the target and headers of r.
func requestHeaderCost(r *http.Request) int64 {
	fields, bytes := 0, len(r.Method)+len(r.RequestURI)+len(r.Host)
	for name, values := range r.Header {
		fields += len(values)
		bytes += len(name)
		for _, value := range values {
			bytes += len(value)
		}
	}
	return headerCost(fields+len(r.Trailer), bytes)
}
