package http1

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

var errFolded = errors.New("a malformed header is folded over several lines")

// findings are what a head says that net/http's parser does not pass on.
type findings struct {
	// doubtfulLength is true if the body's length is stated in a way that RFC 9112
	// forbids. It can still be read, but the connection is not trusted with another request.
	doubtfulLength bool
	connection     []string // the Connection lines that may name headers

	chunked, hasLength bool
}

// appendRepaired appends a response's head, without the mistakes that old backends make,
// that nginx forgives and that net/http would refuse or misread. It leaves in those
// that make the body's length ambiguous, for net/http to refuse.
func appendRepaired(out, head []byte) ([]byte, findings, error) {
	var found findings
	start, changed := len(out), false
	for line := range bytes.Lines(head) {
		before := len(out)
		switch text := withoutLineEnd(line); {
		case before == start:
			out = appendStatusLine(out, text)
		case len(text) == 0:
			out = appendLine(out, nil)
		case text[0] == ' ' || text[0] == '\t':
			if changed {
				return nil, found, errFolded
			}
			out = appendLine(out, text)
		default:
			var err error
			if out, err = found.appendHeader(out, text); err != nil {
				return nil, found, err
			}
			changed = !bytes.Equal(withoutLineEnd(out[before:]), text)
		}
	}
	if found.chunked && bytes.HasPrefix(head, []byte("HTTP/1.0")) {
		copy(out[start:], "HTTP/1.1") // or net/http would take the chunks' sizes for content
		found.doubtfulLength = true
	}
	found.doubtfulLength = found.doubtfulLength || found.chunked && found.hasLength
	return out, found, nil
}

// appendStatusLine cuts off what is joined to the status, as in IIS's "403.1".
func appendStatusLine(out, line []byte) []byte {
	const end = len("HTTP/1.1 200")
	isDigit := func(c byte) bool { return '0' <= c && c <= '9' }
	if len(line) > end && isDigit(line[end-3]) && !isDigit(line[end]) && line[end] != ' ' {
		line = line[:end]
	}
	return appendLine(out, line)
}

func (f *findings) appendHeader(out, line []byte) ([]byte, error) {
	name, value, hasColon := bytes.Cut(line, []byte(":"))
	name = bytes.TrimRight(name, " \t") // RFC 9112, 5.1
	is := func(known string) bool { return len(name) == len(known) && bytes.EqualFold(name, []byte(known)) }
	switch {
	case !hasColon || !isToken(name):
		if bytes.HasPrefix(line, []byte("HTTP/")) || !bytes.ContainsFunc(name, isSpaceOrControl) {
			return out, nil // a second status line, or a line that cannot be about the length
		}
		return append(append(out, line...), "\r\n"...), nil
	case is("Transfer-Encoding"):
		if !f.chunked && string(value) == " chunked" {
			f.chunked = true
			break
		}
		return f.appendEncodings(out, string(value))
	case is("Content-Length"):
		f.hasLength = true
		if bytes.IndexByte(value, ',') >= 0 { // net/http accepts equal lengths on lines of their own
			f.doubtfulLength = true
			for length := range bytes.SplitSeq(value, []byte(",")) {
				out = appendLine(append(out, "Content-Length:"...), length)
			}
			return out, nil
		}
	case is("Connection"):
		if v := bytes.TrimSpace(value); !bytes.EqualFold(v, []byte("keep-alive")) && !bytes.EqualFold(v, []byte("close")) {
			f.connection = append(f.connection, string(v))
		}
	case is("Trailer"):
		if announcesFraming(string(value)) {
			return out, nil
		}
	}
	return appendLine(append(append(out, name...), ':'), value), nil
}

var compressions = []string{"gzip", "x-gzip", "deflate", "compress", "x-compress", "br", "zstd"}

// appendEncodings keeps the first chunked, and drops words such as identity that change
// nothing. A compressed body would reach the client without a label, so that is an error.
func (f *findings) appendEncodings(out []byte, list string) ([]byte, error) {
	f.doubtfulLength = true
	for word := range strings.SplitSeq(strings.ToLower(list), ",") {
		switch word = strings.TrimSpace(word); {
		case word == "chunked":
			if !f.chunked {
				f.chunked, out = true, append(out, "Transfer-Encoding: chunked\r\n"...)
			}
		case slices.Contains(compressions, word), strings.Contains(word, "chunked"), !isToken([]byte(word)):
			return nil, fmt.Errorf("unsupported transfer encoding %.40q", word)
		}
	}
	return out, nil
}

func announcesFraming(list string) bool {
	return slices.ContainsFunc([]string{"Content-Length", "Transfer-Encoding", "Trailer"}, func(name string) bool {
		return httpguts.HeaderValuesContainsToken([]string{list}, name)
	})
}

// appendLine turns control characters into spaces, as RFC 9110, 5.5 allows.
func appendLine(out, text []byte) []byte {
	out = append(out, text...)
	for i, c := range text {
		if c < ' ' && c != '\t' || c == 0x7f {
			out[len(out)-len(text)+i] = ' '
		}
	}
	return append(out, "\r\n"...)
}

// isToken is also true for an empty text.
func isToken(text []byte) bool {
	for _, c := range text {
		if !httpguts.IsTokenRune(rune(c)) {
			return false
		}
	}
	return true
}

func isSpaceOrControl(r rune) bool { return r <= ' ' || r == 0x7f }
