package server

import (
	"context"
	"crypto/tls"
	"net"

	"sluice/proxy/server/certs"
)

// handshaker completes TLS handshakes, and is the listener from which net/http takes
// the secured connections. net/http could shake hands itself, but then no
// http1Conn could sit between it and TLS.
type handshaker struct {
	config  *tls.Config
	addr    net.Addr
	secured chan net.Conn
	open    context.Context
	close   context.CancelFunc
}

func newHandshaker(store *certs.Store, addr net.Addr) *handshaker {
	h := &handshaker{addr: addr, secured: make(chan net.Conn), config: &tls.Config{
		MinVersion:     tls.VersionTLS12,
		NextProtos:     []string{"h2", "http/1.1", certs.ChallengeProtocol},
		GetCertificate: store.GetCertificate,
	}}
	h.open, h.close = context.WithCancel(context.Background())
	return h
}

// secure blocks until c has been handed to net/http, or closed.
func (h *handshaker) secure(c *conn) {
	select {
	case h.secured <- h.handshake(c):
	case <-h.open.Done():
		_ = c.Close()
	}
}

// handshake returns even a connection whose handshake failed, for net/http to close.
// It logs the error, and tells a client that spoke plain HTTP so.
func (h *handshaker) handshake(c *conn) net.Conn {
	c.account.Add(memory(tlsCost))
	ctx, cancel := context.WithTimeout(h.open, headerTimeout)
	defer cancel()
	secured := tls.Server(c, h.config)
	c.buffered.inHandshake = true
	err := secured.HandshakeContext(ctx)
	if c.buffered.inHandshake = false; err != nil {
		return secured
	}
	// TLS keeps the buffer that the handshake's messages grew.
	c.account.Add(memory(c.buffered.bytes.Swap(0) * bufferedByteCost))
	switch secured.ConnectionState().NegotiatedProtocol {
	case "h2":
		c.startHTTP2()
		return secured
	case certs.ChallengeProtocol: // net/http closes it, as RFC 8737 asks
		return secured
	}
	return secureHTTP1Conn{&http1Conn{halfCloser: secured, conn: c}, secured}
}

func (h *handshaker) Accept() (net.Conn, error) {
	select {
	case c := <-h.secured:
		return c, nil
	case <-h.open.Done():
		return nil, net.ErrClosed
	}
}

// Close also ends the handshakes in progress.
func (h *handshaker) Close() error {
	h.close()
	return nil
}

func (h *handshaker) Addr() net.Addr { return h.addr }
