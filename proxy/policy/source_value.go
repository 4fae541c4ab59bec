package policy

import (
	"encoding/hex"
	"strings"

	"sluice/proxy/identity"
	"sluice/proxy/request"
)

// byValue is the sources header, query and cookie. It counts a request without the
// value by its address.
type byValue struct{ request.Place }

func valueAt(parse func(name string) (request.Place, error)) func(string) (Source, error) {
	return func(name string) (Source, error) {
		place, err := parse(name)
		return byValue{place}, err
	}
}

func (s byValue) Payer(r *request.Request, client *identity.Client) string {
	switch value := s.Value(r); {
	case value == "" || r.Masked && value == request.Withheld:
		return string(client.Address)
	case r.Masked && isHashed(value):
		return value
	default:
		return hashed(value)
	}
}

func (byValue) Lookup(text string, t *Table) []string {
	if isHashed(text) {
		return []string{text}
	}
	return append(byAddress{}.Lookup(text, t), hashed(text))
}

const (
	hashPrefix = "sha256:"
	hashLength = len(hashPrefix) + 16
)

func isHashed(text string) bool {
	return len(text) == hashLength && strings.HasPrefix(text, hashPrefix)
}

// hashed names a value that may be secret or very long.
func hashed(value string) string {
	sum := identity.Digest(value)
	var name [hashLength]byte
	hex.Encode(name[copy(name[:], hashPrefix):], sum[:8])
	return string(name[:])
}
