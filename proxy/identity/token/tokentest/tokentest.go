// Package tokentest signs tokens and publishes keys, as an identity provider does,
// for tests and benchmarks. It panics on an error.
package tokentest

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"maps"
	"time"

	"github.com/MicahParks/jwkset"
	"github.com/golang-jwt/jwt/v5"
)

// What every token claims, unless it is told otherwise.
const (
	Issuer   = "https://id.example.com/"
	Audience = "api"
)

// Claims replace a token's usual ones. A nil value removes one.
type Claims = jwt.MapClaims

// A Signer is one private key.
type Signer struct {
	KeyID, Algorithm string
	key              crypto.Signer
}

// NewSigner makes a key for ES256, EdDSA or, with any other algorithm, RSA.
func NewSigner(keyID, algorithm string) Signer {
	s := Signer{KeyID: keyID, Algorithm: algorithm}
	switch algorithm {
	case "ES256":
		s.key = must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	case "EdDSA":
		_, s.key, _ = ed25519.GenerateKey(nil) // the default source of randomness cannot fail
	default:
		s.key = must(rsa.GenerateKey(rand.Reader, 2048))
	}
	return s
}

// Sign returns a token for a subject that is valid for a day.
func (s Signer) Sign(subject string, changes Claims) string {
	claims := Claims{"iss": Issuer, "aud": Audience, "sub": subject, "exp": time.Now().Add(24 * time.Hour).Unix()}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	token := jwt.NewWithClaims(jwt.GetSigningMethod(s.Algorithm), claims)
	if s.KeyID != "" {
		token.Header["kid"] = s.KeyID
	}
	return must(token.SignedString(s.key))
}

// JWKS returns the document that publishes the signers' public keys.
func JWKS(signers ...Signer) string {
	set := jwkset.JWKSMarshal{Keys: []jwkset.JWKMarshal{}}
	for _, s := range signers {
		options := jwkset.JWKOptions{Metadata: jwkset.JWKMetadataOptions{KID: s.KeyID, ALG: jwkset.ALG(s.Algorithm)}}
		set.Keys = append(set.Keys, must(jwkset.NewJWKFromKey(s.key.Public(), options)).Marshal())
	}
	return string(must(json.Marshal(set)))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
