package challenge

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"hash"
	"sync"
)

// signer signs puzzles with one secret.
type signer struct {
	states sync.Pool // of *signerState
}

// signerState has buffers of its own, because whatever is passed to a hash.Hash escapes to the heap.
type signerState struct {
	mac    hash.Hash
	fields [signatureAt]byte
	sum    [sha256.Size]byte
}

func newSigner(secret []byte) *signer {
	secret = bytes.Clone(secret)
	return &signer{sync.Pool{New: func() any {
		return &signerState{mac: hmac.New(sha256.New, secret)}
	}}}
}

// signature returns the first half of the HMAC-SHA-256 of the puzzle's other fields.
func (s *signer) signature(p *puzzle) [signatureSize]byte {
	state := s.states.Get().(*signerState)
	defer s.states.Put(state)
	copy(state.fields[:], p[:])
	state.mac.Reset()
	state.mac.Write(state.fields[:])
	return [signatureSize]byte(state.mac.Sum(state.sum[:0]))
}

func (s *signer) signed(p *puzzle) bool {
	want := s.signature(p)
	return hmac.Equal(want[:], p[signatureAt:])
}
