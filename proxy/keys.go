package proxy

import (
	"crypto/sha256"
	"fmt"
	"slices"
)

// A keyring finds API keys. Its maps hold indexes of keys.
type keyring struct {
	keys   []Key
	byHash map[[sha256.Size]byte]int32
	byID   map[string]int32 // of an id's keys, the one that lasts longest
	from   []Source
}

var defaultKeySources = []Source{{Kind: FromHeader, Name: "X-API-Key"}, {Kind: FromBearer}}

func (c APIKeys) sources() []Source {
	if len(c.From) == 0 {
		return defaultKeySources
	}
	return c.From
}

func newKeyring(c APIKeys, plans map[string]*plan) (keyring, error) {
	k := keyring{
		keys:   c.Keys,
		byHash: make(map[[sha256.Size]byte]int32, len(c.Keys)),
		byID:   make(map[string]int32, len(c.Keys)),
		from:   prepareSources(c.sources()),
	}
	if i := slices.IndexFunc(k.from, func(s Source) bool { return s.Kind < FromHeader || s.Kind == FromCookie }); i >= 0 {
		return k, fmt.Errorf("an API key cannot come from %s: use header:NAME, query:NAME or bearer", k.from[i])
	}
	for i := range c.Keys {
		key := &c.Keys[i]
		if key.Plan != "" && plans[key.Plan] == nil {
			return k, fmt.Errorf("key %q has the unknown plan %q", key.ID, key.Plan)
		}
		if other, ok := k.byHash[key.SHA256]; ok {
			return k, fmt.Errorf("keys %q and %q are the same key", c.Keys[other].ID, key.ID)
		}
		k.byHash[key.SHA256] = int32(i)
		if other := k.withID(key.ID); other == nil || key.Expires.IsZero() || !other.Expires.IsZero() && !key.Expires.Before(other.Expires) {
			k.byID[key.ID] = int32(i)
		}
	}
	return k, nil
}

func (k *keyring) withID(id string) *Key {
	if i, ok := k.byID[id]; ok {
		return &k.keys[i]
	}
	return nil
}

// find returns the first valid key that the request carries, or nil. Only
// digests are compared, so the time taken tells nothing about a key.
func (k *keyring) find(r *Request, query string) *Key {
	if r.KeyID != "" {
		return k.withID(r.KeyID)
	}
	for _, source := range k.from {
		secret := source.value(r, query)
		if secret == "" {
			continue
		}
		if i, ok := k.byHash[digest(secret)]; ok {
			if key := &k.keys[i]; key.Expires.IsZero() || r.Time.Before(key.Expires) {
				return key
			}
		}
	}
	return nil
}
