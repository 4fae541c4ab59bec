//go:build unix

package test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"sluice/test/harness"
)

func TestSloppyResponsesPassUnlessTheirLengthIsAmbiguous(t *testing.T) {
	t.Parallel()
	const (
		ok, encoding, length = "HTTP/1.1 200 OK | ", "Transfer-Encoding: ", "Content-Length: "
		sized, chunks        = length + "2 || ok", " || 2\r\nok\r\n0\r\n\r\n"
	)
	cases := []struct {
		response string
		status   int
	}{
		{ok + encoding + "chunked | " + encoding + "chunked" + chunks, 200},
		{ok + encoding + "Chunked, chunked" + chunks, 200},
		{ok + encoding + "identity || ok", 200},
		{ok + encoding + "identity | " + sized, 200},
		{ok + encoding + "binary | " + sized, 200},
		{ok + encoding + " | " + sized, 200},
		{ok + encoding + "chunked | " + length + "9" + chunks, 200},
		{ok + "Transfer-Encoding : chunked" + chunks, 200},
		{"HTTP/1.0 200 OK | " + encoding + "chunked" + chunks, 200},
		{ok + encoding + "chunked | Trailer: Content-Length" + chunks, 200},
		{ok + length + "2 | " + sized, 200},
		{ok + length + "2, 2 || ok", 200},
		{ok + "junk | " + sized, 200},
		{ok + ok + sized, 200},
		{ok + "A(b): c | \xc3\xa9: d | A b: c | " + sized, 200},
		{ok + "A: b\x01\x00\r\x7fc\r | " + sized, 200},
		{ok + "A: b | \tc | " + sized, 200},
		{"HTTP/1.1 200\nContent-Length: 2\n\nok", 200},
		{"HTTP/1.1 200OK | " + sized, 200},
		{"HTTP/1.1  200  OK | " + sized, 200},
		{"HTTP/1.1 403.1 Forbidden | " + sized, 403},

		{ok + length + "3 | " + sized, 502},
		{ok + length + "2, 3 || ok", 502},
		{ok + length + "-1 || ok", 502},
		{ok + "Content-Length 2 || ok", 502},
		{ok + encoding + "gzip, chunked" + chunks, 502},
		{ok + encoding + "xchunked" + chunks, 502},
		{ok + encoding + " |  chunked" + chunks, 502},
		{"HTTP/1.1 2000 OK | " + sized, 502},
	}
	b := newSocketBackend(t).serve(func(c *socket) {
		i, _ := strconv.Atoi(strings.Fields(c.head())[1][1:])
		c.sayMessage(cases[i].response)
	})
	s := harness.Start(t, poolYAML("", b.URL))
	for i, x := range cases {
		if got := s.Get(fmt.Sprint("/", i)); got.Status != x.status || x.status != 502 && got.Body != "ok" {
			t.Errorf("%q: got %d %q, want %d", x.response, got.Status, got.Body, x.status)
		}
	}
}
