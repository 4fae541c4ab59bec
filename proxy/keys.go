package proxy

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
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

// A KeyUse is what a route makes of API keys for some of its methods.
type KeyUse struct {
	Mode    KeyMode
	Methods []string // nil for all that the route's other uses do not name
}

// KeyUses returns what each route makes of API keys: its own api_key, or else
// that of the next less specific route that matches its pattern, which may
// depend on the method. A route that CheckRoutes finds malformed has no uses.
func KeyUses(routes []Route) [][]KeyUse {
	prepared, _ := prepareRoutes(routes)
	x, methods := newIndex(prepared), distinctMethods(prepared)
	all := make([][]KeyUse, len(routes))
	var s search
	for _, r := range prepared {
		s.path.read(cmp.Or(r.Path, "/"))
		var uses []KeyUse
		for _, method := range methods {
			if !r.takes(method) {
				continue
			}
			s.run(&x, r.host, method, r.Query)
			if len(s.found) > 0 && s.found[0].rank < r.rank {
				continue // a more specific route has these requests
			}
			mode := KeyNone
			if i := slices.IndexFunc(s.found, func(other *route) bool { return other.APIKey != KeyInherit }); i >= 0 {
				mode = s.found[i].APIKey
			}
			uses = withMethod(uses, mode, method)
		}
		if len(uses) == 1 {
			uses[0].Methods = nil
		}
		all[r.position] = uses
	}
	return all
}

// distinctMethods are those that the routes tell apart. The first is "", for any other.
func distinctMethods(routes []*route) []string {
	methods := []string{"", http.MethodHead} // which GET covers
	for _, r := range routes {
		methods = append(methods, r.methods...)
	}
	slices.Sort(methods)
	return slices.Compact(methods)
}

func withMethod(uses []KeyUse, mode KeyMode, method string) []KeyUse {
	i := slices.IndexFunc(uses, func(use KeyUse) bool { return use.Mode == mode })
	switch {
	case method == "":
		return append(uses, KeyUse{Mode: mode})
	case i < 0:
		return append(uses, KeyUse{mode, []string{method}})
	case uses[i].Methods != nil:
		uses[i].Methods = append(uses[i].Methods, method)
	}
	return uses
}
