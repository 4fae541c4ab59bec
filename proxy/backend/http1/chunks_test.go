package http1

import "testing"

func TestChunkedBodyIsWholeOnlyAtItsLastChunk(t *testing.T) {
	for body, want := range map[string]bool{
		"0\r\n\r\n": true,
		"2\r\nok\r\nA\r\n0123456789\r\n0\r\n\r\n": true,
		"":                                  false,
		"2\r\nok\r\n":                       false,
		"2\r\nok\r\n0\r\nSum: 0\r\n\r\n":    false,
		"ff\r\nhalf\r\n0\r\n\r\n":           false,
		"5\r\na\n0\r\n\r\n":                 false,
		"10\r\n\r\n":                        false,
		"0\r\n\r\n0\r\n\r\n":                false,
		"ffffffffffffffff\r\n\r\n0\r\n\r\n": false,
	} {
		if got := isWholeChunkedBody([]byte(body)); got != want {
			t.Errorf("%q: got %t", body, got)
		}
	}
}
