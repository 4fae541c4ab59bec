package http1

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"sync"
)

const usualHeadSize = 4 << 10

// headSpace is not on the stack, which would then have to grow for each new client connection.
var headSpace = sync.Pool{New: func() any { return new([usualHeadSize]byte) }}

// readHead has net/http parse the next status line and headers, after any repairs.
func (c *Conn) readHead(req *http.Request) (*http.Response, error) {
	found, err := c.repairHead()
	if err != nil {
		return nil, err
	}
	res, err := http.ReadResponse(c.reader, req)
	if err != nil {
		return nil, err
	}
	res.Close = res.Close || found.doubtfulLength
	if found.connection != nil {
		// net/http deletes a Connection header that says close, and with it the names of the other headers to drop.
		res.Header["Connection"] = found.connection
	}
	return res, nil
}

// repairHead leaves the reader at the start of a repaired head. Most heads arrive
// whole and need no repair, and then nothing is allocated or moved.
func (c *Conn) repairHead() (findings, error) {
	space := headSpace.Get().(*[usualHeadSize]byte)
	defer headSpace.Put(space)
	head := c.buffered()[:headSize(c.buffered())]
	if len(head) > 0 {
		if repaired, found, err := appendRepaired(space[:0], head); err != nil || bytes.Equal(repaired, head) {
			return found, err
		}
	}
	head, err := c.takeHead()
	if err != nil {
		return findings{}, err
	}
	repaired, found, err := appendRepaired(nil, head)
	c.current.unread = slices.Concat(repaired, c.buffered(), c.current.unread)
	c.reader.Reset(trackedIO{c})
	return found, err
}

func (c *Conn) buffered() []byte {
	b, _ := c.reader.Peek(c.reader.Buffered()) // it cannot fail for bytes that are there
	return b
}

// takeHead reads to the end of the head, or of a first line that is not HTTP.
func (c *Conn) takeHead() (head []byte, err error) {
	for {
		line, err := c.reader.ReadBytes('\n')
		if err != nil {
			return nil, fmt.Errorf("reading the response's headers: %w", err)
		}
		if head = append(head, line...); len(withoutLineEnd(line)) == 0 || !bytes.HasPrefix(head, []byte("HTTP/")) {
			return head, nil
		}
	}
}

// headSize is the size of the head at the start of b, or 0 if its end is not there.
func headSize(b []byte) (size int) {
	for line := range bytes.Lines(b) {
		if size += len(line); line[len(line)-1] == '\n' && len(withoutLineEnd(line)) == 0 {
			return size
		}
	}
	return 0
}

func withoutLineEnd(line []byte) []byte {
	for len(line) > 0 && (line[len(line)-1] == '\n' || line[len(line)-1] == '\r') {
		line = line[:len(line)-1]
	}
	return line
}
