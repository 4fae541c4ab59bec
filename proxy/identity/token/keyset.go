package token

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/MicahParks/jwkset"
)

// MaxKeySetSize bounds a JWKS document, in bytes.
const MaxKeySetSize = 1 << 20

const (
	minRSABits, maxRSABits = 2048, 8192
	// maxCandidates bounds the signature checks for a token whose kid does not single out a key.
	maxCandidates = 4
)

var (
	rsaAlgorithms   = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512"}
	curveAlgorithms = map[jwkset.CRV]string{jwkset.CrvP256: "ES256", jwkset.CrvP384: "ES384", jwkset.CrvP521: "ES512", jwkset.CrvEd25519: "EdDSA"}
	allAlgorithms   = append([]string{"ES256", "ES384", "ES512", "EdDSA"}, rsaAlgorithms...)
)

// A KeySet is the keys of one JWKS document that can verify a signature. It never
// changes. A nil one has no keys.
type KeySet struct {
	keys   []key
	prints map[fingerprint]bool
}

// A fingerprint is the same for a key in any document that has it.
type fingerprint [sha256.Size]byte

type key struct {
	id         string
	public     crypto.PublicKey
	algorithms []string
	print      fingerprint
}

// ParseKeySet reads a JWKS document. It skips keys that it cannot use, as RFC 7517,
// section 5 asks, but fails if that leaves none of a list that was not empty.
func ParseKeySet(data []byte) (*KeySet, error) {
	var document struct{ Keys []json.RawMessage }
	if json.Unmarshal(data, &document) != nil || document.Keys == nil {
		return nil, errors.New(`is not a JWKS, which is JSON of the form {"keys": [...]}`)
	}
	set := &KeySet{prints: map[fingerprint]bool{}}
	var skipped error
	for _, raw := range document.Keys {
		if k, err := parseKey(raw); err != nil {
			skipped = err
		} else {
			set.keys, set.prints[k.print] = append(set.keys, k), true
		}
	}
	if len(set.keys) == 0 && skipped != nil {
		return nil, fmt.Errorf("has no public key for signatures: %w", skipped)
	}
	return set, nil
}

func parseKey(raw json.RawMessage) (key, error) {
	var m jwkset.JWKMarshal
	if err := json.Unmarshal(raw, &m); err != nil {
		return key{}, err
	}
	if m.USE != "" && m.USE != jwkset.UseSig || len(m.KEYOPS) > 0 && !slices.Contains(m.KEYOPS, jwkset.KeyOpsVerify) {
		return key{}, errors.New("a key is meant for another use")
	}
	// Certificates and private parts play no part in a check, so a flaw in them must not cost the key.
	jwk, err := jwkset.NewJWKFromMarshal(jwkset.JWKMarshal{KTY: m.KTY, CRV: m.CRV, X: m.X, Y: m.Y, N: m.N, E: m.E},
		jwkset.JWKMarshalOptions{}, jwkset.JWKValidateOptions{})
	if err != nil {
		return key{}, err
	}
	k := key{id: m.KID, public: jwk.Key(), print: sha256.Sum256(fmt.Appendln(nil, m.KID, m.ALG, m.CRV, m.X, m.Y, m.N, m.E))}
	switch public := k.public.(type) {
	case *rsa.PublicKey:
		if bits := public.N.BitLen(); bits < minRSABits || bits > maxRSABits {
			return key{}, fmt.Errorf("an RSA key has %d bits, not %d to %d", bits, minRSABits, maxRSABits)
		}
		k.algorithms = rsaAlgorithms
	case *ecdsa.PublicKey, ed25519.PublicKey:
		k.algorithms = []string{curveAlgorithms[m.CRV]}
	}
	if m.ALG != "" {
		k.algorithms = slices.DeleteFunc(slices.Clone(k.algorithms), func(name string) bool { return name != string(m.ALG) })
	}
	if len(k.algorithms) == 0 {
		return key{}, errors.New("a key fits no algorithm for signatures")
	}
	return k, nil
}

// Len returns the number of keys.
func (s *KeySet) Len() int {
	if s == nil {
		return 0
	}
	return len(s.keys)
}

func (s *KeySet) has(f fingerprint) bool { return s != nil && s.prints[f] }

// candidates returns the keys that may have signed a token. Either side may lack a kid.
func (s *KeySet) candidates(id, algorithm string) (found []*key) {
	for i := 0; i < s.Len() && len(found) < maxCandidates; i++ {
		if k := &s.keys[i]; (k.id == id || k.id == "" || id == "") && slices.Contains(k.algorithms, algorithm) {
			found = append(found, k)
		}
	}
	return found
}
