package http1

import (
	"bytes"
	"strconv"
)

const (
	lineEnd   = "\r\n"
	lastChunk = "0" + lineEnd + lineEnd
)

// isWholeChunkedBody follows the sizes of the chunks, because a chunk's content may look like the
// body's end. It reports false for trailers and chunk extensions. net/http still checks the syntax.
func isWholeChunkedBody(b []byte) bool {
	chunks, ended := bytes.CutSuffix(b, []byte(lastChunk))
	for ended && len(chunks) > 0 {
		digits, rest, _ := bytes.Cut(chunks, []byte(lineEnd))
		size, err := strconv.ParseUint(string(digits), 16, 30)
		next := int(size) + len(lineEnd)
		if err != nil || size == 0 || next > len(rest) {
			return false
		}
		chunks = rest[next:]
	}
	return ended
}
