package token

import (
	"crypto/sha256"
	"time"

	"sluice/internal/bounded"
)

// maxCached bounds the cache. A token that is dropped is only checked again.
const maxCached = 100_000

type digest [sha256.Size]byte

// digestOf hashes a text in pieces, which keeps it off the heap.
func digestOf(text string) (d digest) {
	hash := sha256.New()
	var buffer [1024]byte
	for text != "" {
		n := copy(buffer[:], text)
		hash.Write(buffer[:n])
		text = text[n:]
	}
	hash.Sum(d[:0])
	return d
}

// verified is what is remembered of a valid token.
type verified struct {
	Holder
	expires time.Time // with the leeway
	signer  fingerprint
}

// A cache remembers valid tokens by their digests. Forged ones never enter it.
type cache = bounded.Map[digest, *verified]

func newCache() *cache { return bounded.NewMap[digest, *verified](maxCached) }
