// Package challenge tells browsers from a swarm of addresses. An Issuer writes a page with a signed
// puzzle. The page's script solves it and stores puzzle and answers in a cookie, the pass, which any
// Issuer with the same secret can verify. Nothing is stored on the server.
package challenge

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"time"
)

const (
	DefaultBits     = 19
	MinBits         = 4
	MaxBits         = 28
	DefaultLifetime = 7 * 24 * time.Hour
	MinLifetime     = time.Minute
	MaxLifetime     = 400 * 24 * time.Hour // browsers keep no cookie for longer

	minSecretSize = 16
)

// Config tunes the passes. A zero field takes its default.
type Config struct {
	// Bits is the work that a pass takes: 2^Bits hashes on average. Raising it voids the passes that
	// were earned with less, so that a swarm cannot live on its stock. Lowering it voids none.
	Bits int
	// Lifetime is how long a pass counts after its puzzle was made. A change also applies to earlier passes.
	Lifetime time.Duration
}

// Validate reports a field that is out of range.
func (c Config) Validate() error {
	if c.Bits != 0 && (c.Bits < MinBits || c.Bits > MaxBits) {
		return fmt.Errorf("bits is %d, but must be from %d to %d; each one doubles a visitor's wait", c.Bits, MinBits, MaxBits)
	}
	if c.Lifetime != 0 && (c.Lifetime < MinLifetime || c.Lifetime > MaxLifetime) {
		return fmt.Errorf("lifetime is %s, but must be from a minute to 400 days", c.Lifetime)
	}
	return nil
}

// Issuer makes pages and verifies passes. It never changes and is safe for concurrent use: to
// change the settings or the secrets, make a new one.
type Issuer struct {
	bits     int
	lifetime int64 // seconds
	minRetry int   // the fewest seconds that a page waits before it tries again
	signers  []*signer
}

// New returns an Issuer that signs with the first secret and honours the passes of all of them.
func New(config Config, secrets ...[]byte) (*Issuer, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	if len(secrets) == 0 {
		return nil, errors.New("passes need a secret")
	}
	issuer := &Issuer{
		bits:     cmp.Or(config.Bits, DefaultBits),
		lifetime: int64(cmp.Or(config.Lifetime, DefaultLifetime) / time.Second),
		minRetry: 10,
	}
	for _, secret := range secrets {
		if len(secret) < minSecretSize {
			return nil, fmt.Errorf("a secret for passes has %d bytes, but needs at least %d", len(secret), minSecretSize)
		}
		issuer.signers = append(issuer.signers, newSigner(secret))
	}
	return issuer, nil
}

// NewSecret returns a random secret. It is printable text.
func NewSecret() []byte {
	return []byte(rand.Text())
}
