package challenge

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
)

// Solve does what the page's script does, for tests and benchmarks that have no browser. It returns
// the value of the cookie, or false if the page is not a challenge.
func Solve(page []byte) (string, bool) {
	_, rest, _ := bytes.Cut(page, []byte(`data-puzzle="`))
	text, _, _ := bytes.Cut(rest, []byte(`"`))
	pass, err := hex.AppendDecode(nil, text)
	if err != nil || len(pass) != puzzleSize || pass[bitsAt] > MaxBits {
		return "", false
	}
	p := puzzle(pass)
	for part := range parts {
		pass = binary.BigEndian.AppendUint32(pass, p.firstAnswer(part, 0))
	}
	return hex.EncodeToString(pass), true
}

func (p *puzzle) firstAnswer(part int, from uint32) uint32 {
	answer := from
	for !p.accepts(part, answer) {
		answer++
	}
	return answer
}
