package backend

import (
	"bufio"
	"io"
	"net"
	"net/http"

	"sluice/proxy/wire"
)

// relayWriter is the ResponseWriter of httputil's second pass.
type relayWriter struct {
	http.ResponseWriter
	request  *http.Request
	download *download
	abort    *abortState
	failed   bool // a write to the client did
	begun    bool // a piece has been written
	hijacked bool
}

// Write passes on each piece as it comes. Only the first is joined with what precedes it: it is
// often the whole page, and later ones are likelier to wait for a slow client.
func (w *relayWriter) Write(p []byte) (n int, err error) {
	if w.begun {
		n, err = w.ResponseWriter.Write(p)
	} else {
		n, err = wire.WriteJoined(w.ResponseWriter, w.request, p)
	}
	if err == nil && w.download.endIsKnown() { // httputil flushes the others
		err = w.FlushError()
	}
	w.begun, w.failed = true, err != nil
	return n, err
}

// FlushError leaves the last piece for net/http to send with the response's end.
func (w *relayWriter) FlushError() error {
	if w.download.complete.Load() {
		return nil
	}
	return http.NewResponseController(w.ResponseWriter).Flush()
}

func (w *relayWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	client, buffered, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	w.hijacked = true
	w.abort.setWake(func() { _ = client.Close() })
	early := io.LimitReader(buffered, int64(buffered.Reader.Buffered()))
	return clientTunnel{client, io.MultiReader(early, client)}, buffered, nil
}

// clientTunnel is the client's end of a WebSocket. It starts with the frames that
// came with the handshake, which httputil would lose. Neither end has CloseWrite,
// so when one side hangs up both are closed.
type clientTunnel struct {
	net.Conn
	reader io.Reader
}

func (t clientTunnel) Read(p []byte) (int, error) { return t.reader.Read(p) }
