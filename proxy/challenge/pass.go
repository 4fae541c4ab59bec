package challenge

import (
	"encoding/binary"
	"encoding/hex"
	"net/netip"
	"strings"
	"time"
)

const (
	// passSize counts the bytes of a puzzle and its answers. The cookie's value is their hexadecimal.
	passSize = puzzleSize + parts*answerSize
	// maxPasses bounds the hashing for one request. A browser sends several only if other hosts of the
	// domain, or other paths, have set a cookie of the same name.
	maxPasses = 8
)

// Pass is one client, whatever addresses show it.
type Pass struct {
	// ID is 16 hexadecimal digits. It belongs to the puzzle, so other answers or spellings give the same.
	ID string
	// Network is where the pass was earned.
	Network netip.Prefix
}

// Verify returns the first valid pass in a request's Cookie lines.
func (i *Issuer) Verify(cookieLines []string, now time.Time) (Pass, bool) {
	tried := 0
	for _, line := range cookieLines {
		if !strings.Contains(line, CookieName) {
			continue
		}
		for cookie := range strings.SplitSeq(line, ";") {
			value, ok := passValue(cookie)
			if !ok || len(value) != hex.EncodedLen(passSize) {
				continue
			}
			if pass, ok := i.verifyValue(value, now); ok {
				return pass, true
			}
			if tried++; tried == maxPasses {
				return Pass{}, false
			}
		}
	}
	return Pass{}, false
}

func (i *Issuer) verifyValue(value string, now time.Time) (Pass, bool) {
	var raw [passSize]byte
	if _, err := hex.Decode(raw[:], []byte(value)); err != nil {
		return Pass{}, false
	}
	p, answers := (*puzzle)(raw[:puzzleSize]), raw[puzzleSize:]
	// The age is negative if the clock of the instance that made the puzzle is ahead of ours.
	age := now.Unix() - p.made()
	if max(age, -age) >= i.lifetime || p.bits() < i.bits || !i.signed(p) {
		return Pass{}, false
	}
	for part := range parts {
		if !p.accepts(part, binary.BigEndian.Uint32(answers[part*answerSize:])) {
			return Pass{}, false
		}
	}
	return Pass{ID: hex.EncodeToString(p.id()), Network: p.network()}, true
}

func (i *Issuer) signed(p *puzzle) bool {
	for _, s := range i.signers {
		if s.signed(p) {
			return true
		}
	}
	return false
}
