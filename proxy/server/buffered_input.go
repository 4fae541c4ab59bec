package server

import (
	"io"
	"sync/atomic"

	"sluice/proxy/server/budget"
)

// bufferedInput is what has been read from a socket and may still sit in the
// buffers of TLS or HTTP/2: half a handshake, or bodies that no handler has read.
type bufferedInput struct {
	bytes       atomic.Int64
	charged     atomic.Int64 // the cost that the account has for them
	bodies      atomic.Int32 // running HTTP/2 requests that have a body
	inHandshake bool         // TLS is shaking hands; only that goroutine reads the connection meanwhile
}

// charge brings the account up to date.
func (b *bufferedInput) charge(account *budget.Account) {
	cost := min(max(b.bytes.Load(), 0)*bufferedByteCost, maxBufferedCost)
	if b.inHandshake && b.bytes.Load() > longHandshake {
		cost = longHandshakeCost
	}
	if b.charged.Load() != cost {
		account.Add(memory(cost - b.charged.Swap(cost)))
	}
}

// clear records that nothing is buffered any more.
func (b *bufferedInput) clear() { b.bytes.Store(0) }

// startHTTP2Body returns the body to read, until endHTTP2Request is called.
func (b *bufferedInput) startHTTP2Body(body io.ReadCloser) io.ReadCloser {
	b.bodies.Add(1)
	return http2Body{body, b}
}

// endHTTP2Request clears the count if no body is left that could be buffered.
func (b *bufferedInput) endHTTP2Request(account *budget.Account, hadBody bool) {
	if hadBody {
		b.bodies.Add(-1)
	}
	if b.bodies.Load() == 0 {
		b.clear()
		b.charge(account)
	}
}

// http2Body is a request body that tells its connection how much has left the buffers.
type http2Body struct {
	io.ReadCloser
	buffered *bufferedInput
}

// Read cannot tell frame headers and pings from buffered data, so on a long stream
// they would add up. They are forgotten whenever the connection's only body has run dry.
func (b http2Body) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.buffered.bytes.Add(int64(-n)) < 0 || n < len(p) && b.buffered.bodies.Load() == 1 {
		b.buffered.clear()
	}
	return n, err
}
