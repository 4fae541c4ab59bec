// Package token verifies JSON Web Tokens against an identity provider's public
// keys, and tells which customer and plan each one names.
package token

import "slices"

// Config says which tokens are valid. It must not be changed once it is in use.
type Config struct {
	Claims
	URL  string  // where the provider publishes its keys; "" if they come from a file
	File string  // the file that Keys were read from
	Keys *KeySet // nil if they are to be fetched from URL

	Plans   []string             // the plans that a token may name
	ValidID func(id string) bool // says whether a text can be a customer's id
}

// Claims say what a token must claim, and where it names its customer and plan.
type Claims struct {
	Issuer, Audience   string
	IDClaim, PlanClaim string
	DefaultPlan        string // for a token that names none of the plans
}

// readsLike reports whether both configs make the same of any token's claims.
func (c *Config) readsLike(other *Config) bool {
	return c.Claims == other.Claims && slices.Equal(c.Plans, other.Plans)
}
