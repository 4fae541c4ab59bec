package backend

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/http"

	"sluice/proxy/backend/copybuf"
	"sluice/proxy/wire"
)

// relayWriter is the ResponseWriter of httputil's second pass.
type relayWriter struct {
	http.ResponseWriter
	request  *http.Request
	download *download
	abort    *abortState
	flushes  bool // false if httputil does, which is for a body of unknown length
	failed   bool // a write to the client did
	begun    bool // a piece has been written
	hijacked bool
}

// net/http sends a piece of up to minJoined bytes in one write by itself, with usual
// headers. Beyond maxJoined, copying costs more than the writes that it saves.
const (
	minJoined = 3 << 10
	maxJoined = 64 << 10
)

// Write passes on each piece as it comes.
func (w *relayWriter) Write(p []byte) (n int, err error) {
	if joiner, buffer := w.joinerFor(len(p)); buffer != nil {
		defer copybuf.Put(buffer)
		joiner.Hold(buffer)
		n, err = w.ResponseWriter.Write(p)
		err = errors.Join(err, http.NewResponseController(w.ResponseWriter).Flush(), joiner.Release())
	} else if n, err = w.ResponseWriter.Write(p); err == nil && w.flushes {
		err = w.FlushError()
	}
	w.begun, w.failed = true, err != nil
	return n, err
}

// joinerFor returns no buffer if a piece is to be written as net/http does. Only the first
// is joined: it is often the whole page, and later ones are likelier to wait for a slow client.
func (w *relayWriter) joinerFor(size int) (joiner *wire.Joiner, buffer []byte) {
	if !w.begun && size > minJoined && size <= maxJoined {
		if joiner = wire.JoinerOf(w.request); joiner != nil {
			buffer = copybuf.Large()
		}
	}
	return joiner, buffer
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
