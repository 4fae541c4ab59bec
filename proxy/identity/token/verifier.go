package token

import (
	"net/netip"
	"strings"
	"sync/atomic"
	"time"
)

// costlySize is the size from which merely reading a token costs as much as checking a signature.
const costlySize = 4 << 10

// A Verifier checks tokens under one Config. It is safe for concurrent use.
type Verifier struct {
	config   *Config
	provider *provider
	cache    *cache
	throttle *throttle
	counts   *counts
}

type counts struct {
	results     [Results]atomic.Uint64
	unknownPlan atomic.Uint64
}

// NewVerifier returns a Verifier that has the config's Keys and fetches none. A server uses [Live].
func NewVerifier(c *Config) *Verifier {
	return &Verifier{c, fixedProvider(c.Keys), newCache(), newThrottle(), new(counts)}
}

// HasForm reports whether a text looks like a signed token: three parts, of which
// the first encodes a JSON object.
func HasForm(text string) bool { return strings.HasPrefix(text, "e") && strings.Count(text, ".") == 2 }

// Verify returns the holder of a token that an address has sent, if the result is
// Valid. It takes no turn and waits for nothing if it has seen the token before.
func (v *Verifier) Verify(text string, from netip.Addr, now time.Time) (Holder, Result) {
	if !HasForm(text) {
		return Holder{}, None
	}
	if len(text) > maxSize {
		return v.reject(Malformed)
	}
	d := digestOf(text)
	token := v.cache.Get(d)
	if token == nil || !v.provider.keys.Load().has(token.signer) {
		var result Result
		if token, result = v.check(text, from, now); result != Valid {
			return v.reject(result)
		}
		v.counts.results[Valid].Add(1)
		v.cache.Put(d, token)
	}
	if !now.Before(token.expires) {
		return v.reject(Expired)
	}
	return token.Holder, Valid
}

func (v *Verifier) reject(result Result) (Holder, Result) {
	v.counts.results[result].Add(1)
	return Holder{}, result
}

func (v *Verifier) check(text string, from netip.Addr, now time.Time) (*verified, Result) {
	if !v.throttle.allows(from) {
		return nil, Throttled
	}
	t, result := v.config.read(text, now)
	var keys []*key
	if result == Valid {
		keys, result = v.keysFor(t)
	}
	if result == Valid {
		return v.checkSignature(t, keys, from)
	}
	if len(text) > costlySize {
		v.throttle.countFailure(from)
	}
	return nil, result
}

// keysFor returns the keys that may have signed a token. If none is known, the provider may have a new one.
func (v *Verifier) keysFor(t *unverified) ([]*key, Result) {
	if keys := v.provider.keys.Load().candidates(t.keyID, t.method.Alg()); keys != nil {
		return keys, Valid
	}
	ifUnknown := v.provider.awaitFetch(t.issued)
	if keys := v.provider.keys.Load().candidates(t.keyID, t.method.Alg()); keys != nil {
		return keys, Valid
	}
	return nil, ifUnknown
}

func (v *Verifier) checkSignature(t *unverified, keys []*key, from netip.Addr) (token *verified, result Result) {
	result = v.throttle.run(from, func() bool {
		for _, k := range keys {
			if t.method.Verify(t.signed, t.signature, k.public) == nil {
				token = &verified{t.Holder, t.expires, k.print}
				return true
			}
		}
		return false
	})
	if result == BadSignature {
		v.provider.requestFetch() // the provider may have replaced a key and kept its kid
	} else if result == Valid && t.unknownPlan {
		v.counts.unknownPlan.Add(1)
	}
	return token, result
}

// Recall returns the holder of an id as its latest token here named it.
// It is too slow for a request's path.
func (v *Verifier) Recall(id string) (holder Holder, seen bool) {
	var latest time.Time
	for token := range v.cache.Values {
		if token.ID == id && token.expires.After(latest) {
			holder, latest, seen = token.Holder, token.expires, true
		}
	}
	return holder, seen
}
