package token

import (
	"crypto/sha256"
	"sync"
	"time"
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
type cache struct {
	mu     sync.RWMutex
	tokens map[digest]*verified
}

func newCache() *cache { return &cache{tokens: map[digest]*verified{}} }

func (c *cache) get(d digest) *verified {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.tokens[d]
}

// put drops any one entry when the cache is full.
func (c *cache) put(d digest, token *verified) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for other := range c.tokens {
		if len(c.tokens) < maxCached {
			break
		}
		delete(c.tokens, other)
	}
	c.tokens[d] = token
}

// latest returns the token of an id that expires last, or nil. It reads the whole cache.
func (c *cache) latest(id string) (found *verified) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for _, token := range c.tokens {
		if token.ID == id && (found == nil || token.expires.After(found.expires)) {
			found = token
		}
	}
	return found
}
