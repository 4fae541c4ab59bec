package http1

import (
	"bufio"
	"bytes"
	"errors"
	"net/http"
	"os"
	"sync"

	"sluice/proxy/wire"
)

var requestTexts = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// sendRequest returns when a response has begun, or cannot any more.
// Without duplex the request leaves in one write.
func (c *Conn) sendRequest(req *http.Request, duplex bool) error {
	if duplex {
		return c.sendIfSilent(func() error {
			c.current.begun, c.current.writerDone = true, make(chan struct{})
			go c.streamRequest(req)
			return nil
		})
	}
	text := requestTexts.Get().(*bytes.Buffer)
	text.Reset()
	if err := req.Write(text); err != nil {
		return err
	}
	wire.YieldBeforeWrite(text.Len())
	return c.sendIfSilent(func() error {
		defer requestTexts.Put(text)
		c.current.begun = true
		_, err := trackedIO{c}.Write(text.Bytes())
		return c.endRequest(err)
	})
}

func (c *Conn) streamRequest(req *http.Request) {
	defer close(c.current.writerDone)
	if c.writer == nil {
		c.writer = bufio.NewWriter(trackedIO{c})
	}
	err := req.Write(c.writer)
	if err == nil {
		err = c.writer.Flush()
	}
	if err = c.endRequest(err); err != nil {
		c.Abort(err)
	}
}

// endRequest returns an error only if no response is to be expected. One may be after a
// failed write, because a backend that refuses a request may have answered before it hung up.
func (c *Conn) endRequest(err error) error {
	switch c.current.sentAll = err == nil; {
	case errors.Is(c.current.writeErr, os.ErrDeadlineExceeded):
		return ErrStalled
	case c.current.writeErr != nil:
		return nil
	}
	return err
}
