package token

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

const (
	maxSize = 16 << 10        // of a token, in bytes
	leeway  = 5 * time.Second // for clocks that differ
)

// A Holder is the customer that a valid token names.
type Holder struct {
	ID   string
	Plan string // one of the config's; "" if neither the token nor the default names one
}

// unverified is a token whose claims are in order, and whose signature is yet to be checked.
type unverified struct {
	Holder
	expires     time.Time
	issued      time.Time // at the latest, by our clock; zero if the token does not say
	unknownPlan bool      // it has a plan claim that names no plan

	keyID     string
	method    jwt.SigningMethod
	signed    string
	signature []byte
}

// Strict decoding, and refusing the line breaks that base64 skips, keep the holder
// of one token from filling the cache with other spellings of it.
var parser = jwt.NewParser(jwt.WithJSONNumber(), jwt.WithStrictDecoding())

// read checks all of a token but its signature, which costs far more. The token is nil if that fails.
func (c *Config) read(text string, now time.Time) (*unverified, Result) {
	claims := jwt.MapClaims{}
	parsed, _, err := parser.ParseUnverified(text, claims)
	// No extension is understood here, so none may be critical (RFC 7515, section 4.1.11).
	if err != nil || strings.ContainsAny(text, "\r\n") || !slices.Contains(allAlgorithms, parsed.Method.Alg()) || parsed.Header["crit"] != nil {
		return nil, Malformed
	}
	if result := c.validate(claims, now); result != Valid {
		return nil, result
	}
	t := &unverified{method: parsed.Method, signed: text[:strings.LastIndexByte(text, '.')], signature: parsed.Signature}
	if t.ID = asText(claimAt(claims, c.IDClaim)); !c.ValidID(t.ID) {
		return nil, BadID
	}
	expires, _ := claims.GetExpirationTime() // validate has required it
	t.expires = expires.Add(leeway)
	if issued, _ := claims.GetIssuedAt(); issued != nil {
		t.issued = issued.Add(leeway)
	}
	t.keyID, _ = parsed.Header["kid"].(string)
	t.Plan, t.unknownPlan = c.planIn(claims)
	return t, Valid
}

func (c *Config) validate(claims jwt.MapClaims, now time.Time) Result {
	switch err := jwt.NewValidator(jwt.WithExpirationRequired(), jwt.WithIssuer(c.Issuer), jwt.WithAudience(c.Audience),
		jwt.WithLeeway(leeway), jwt.WithTimeFunc(func() time.Time { return now })).Validate(claims); {
	case err == nil:
		return Valid
	case errors.Is(err, jwt.ErrTokenInvalidIssuer):
		return WrongIssuer
	case errors.Is(err, jwt.ErrTokenInvalidAudience):
		return WrongAudience
	case errors.Is(err, jwt.ErrTokenRequiredClaimMissing):
		return MissingClaim
	case errors.Is(err, jwt.ErrTokenExpired):
		return Expired
	case errors.Is(err, jwt.ErrTokenNotValidYet):
		return NotYetValid
	}
	return Malformed
}

// planIn returns the first plan that the plan claim names, or else the default.
func (c *Config) planIn(claims jwt.MapClaims) (plan string, unknown bool) {
	claim := claimAt(claims, c.PlanClaim)
	if c.PlanClaim == "" || claim == nil {
		return c.DefaultPlan, false
	}
	names, isList := claim.([]any)
	if !isList {
		names = []any{claim}
	}
	for _, name := range names {
		if plan = asText(name); slices.Contains(c.Plans, plan) {
			return plan, false
		}
	}
	return c.DefaultPlan, true
}

// claimAt returns the claim of that name, which may be a URL. Failing that, a dot leads into an object.
func claimAt(object map[string]any, name string) any {
	if value, ok := object[name]; ok {
		return value
	}
	for i, c := range name {
		if inner, ok := object[name[:i]].(map[string]any); ok && c == '.' {
			return claimAt(inner, name[i+1:])
		}
	}
	return nil
}

// asText returns a string, or a number as it was written. Any other value gives "".
func asText(value any) string {
	if number, ok := value.(json.Number); ok {
		return number.String()
	}
	text, _ := value.(string)
	return text
}
