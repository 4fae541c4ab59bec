package token

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"go.uber.org/zap"

	"sluice/proxy/identity/token/tokentest"
)

type claims = tokentest.Claims

var (
	sender    = netip.MustParseAddr("192.0.2.1")
	rsaSigner = tokentest.NewSigner("rsa", "RS256")
	ecSigner  = tokentest.NewSigner("ec", "ES256")
	edSigner  = tokentest.NewSigner("ed", "EdDSA")
)

func keysOf(signers ...tokentest.Signer) *KeySet {
	keys, err := ParseKeySet([]byte(tokentest.JWKS(signers...)))
	if err != nil {
		panic(err)
	}
	return keys
}

func configWith(signers ...tokentest.Signer) *Config {
	return &Config{
		Claims: Claims{Issuer: tokentest.Issuer, Audience: tokentest.Audience, IDClaim: "sub", PlanClaim: "app.plan", DefaultPlan: "free"},
		Keys:   keysOf(signers...), Plans: []string{"free", "pro"}, ValidID: func(id string) bool { return id != "" },
	}
}

func expect(t *testing.T, what string, v *Verifier, text string, want Result) {
	t.Helper()
	if holder, got := v.Verify(text, sender, time.Now()); got != want || (holder.ID != "") != (want == Valid) {
		t.Errorf("%s: got %q for %+v, want %q", what, got, holder, want)
	}
}

func renamed(s tokentest.Signer, keyID, algorithm string) tokentest.Signer {
	s.KeyID, s.Algorithm = keyID, algorithm
	return s
}

func TestWhichTokensAreValid(t *testing.T) {
	v, now := NewVerifier(configWith(rsaSigner, ecSigner, edSigner)), time.Now().Unix()
	with := func(c claims) string { return edSigner.Sign("acme", c) }
	good := strings.Split(with(nil), ".")
	headed := func(header string) string {
		return base64.RawURLEncoding.EncodeToString([]byte(header)) + "." + good[1] + "." + good[2]
	}
	symmetric, _ := jwt.NewWithClaims(jwt.SigningMethodHS256, claims{"sub": "acme"}).SignedString([]byte(tokentest.JWKS(rsaSigner)))
	for want, texts := range map[Result][]string{
		None: {"sk_live_1", "e.x", "e.a.b.c"},
		Valid: {
			rsaSigner.Sign("acme", nil), ecSigner.Sign("acme", nil), with(nil), renamed(ecSigner, "", "ES256").Sign("acme", nil),
			with(claims{"aud": []string{"other", "api"}}), with(claims{"nbf": now + 3}),
		},
		Malformed: {
			"e..", symmetric, headed(`{"alg":"none"}`), headed(`{"alg":"EdDSA","crit":["x"]}`), headed(`{}`), with(nil) + "\n",
			with(claims{"exp": "never"}), with(claims{"padding": strings.Repeat("x", maxSize)}),
		},
		Expired:       {with(claims{"exp": now - 6})},
		NotYetValid:   {with(claims{"nbf": now + 600})},
		MissingClaim:  {with(claims{"exp": nil}), with(claims{"iss": nil}), with(claims{"aud": nil})},
		WrongIssuer:   {with(claims{"iss": "https://id.example.com"})},
		WrongAudience: {with(claims{"aud": "API"})},
		BadID:         {with(claims{"sub": nil}), with(claims{"sub": true}), with(claims{"sub": nil, "SUB": "acme"})},
		UnknownKey: {
			renamed(edSigner, "other", "EdDSA").Sign("acme", nil), renamed(edSigner, "rsa", "EdDSA").Sign("acme", nil),
			renamed(rsaSigner, "rsa", "PS256").Sign("acme", nil),
		},
		BadSignature: {tokentest.NewSigner("ed", "EdDSA").Sign("acme", nil), good[0] + "." + good[1] + "."},
	} {
		for i, text := range texts {
			expect(t, fmt.Sprint("token ", i), v, text, want)
			expect(t, fmt.Sprint("token ", i, " again"), v, text, want)
		}
	}
}

func TestClaimsNameTheHolder(t *testing.T) {
	v := NewVerifier(configWith(edSigner))
	for _, c := range []struct {
		claims claims
		want   Holder
	}{
		{nil, Holder{"acme", "free"}},
		{claims{"app.plan": "pro"}, Holder{"acme", "pro"}},
		{claims{"app": claims{"plan": "pro"}}, Holder{"acme", "pro"}},
		{claims{"app.plan": []string{"admin", "pro", "free"}}, Holder{"acme", "pro"}},
		{claims{"app.plan": "gold"}, Holder{"acme", "free"}},
		{claims{"sub": int64(9007199254740993)}, Holder{"9007199254740993", "free"}},
	} {
		if got, _ := v.Verify(edSigner.Sign("acme", c.claims), sender, time.Now()); got != c.want {
			t.Errorf("%v: got %+v, want %+v", c.claims, got, c.want)
		}
	}
	if got := v.counts.unknownPlan.Load(); got != 1 {
		t.Errorf("counted %d unknown plans, want 1", got)
	}
}

func TestKeySetsSkipWhatCannotVerify(t *testing.T) {
	ed := tokentest.JWKS(edSigner)
	for document, want := range map[string]string{
		strings.Replace(ed, "[", `[{"kty":"future"},7,`, 1):            "1 keys",
		strings.Replace(ed, `"kty"`, `"x5c":["broken"],"kty"`, 1):      "1 keys",
		strings.Replace(ed, `"kty"`, `"use":"enc","kty"`, 1):           "another use",
		strings.Replace(ed, "EdDSA", "HS256", 1):                       "fits no algorithm",
		`{"keys":[{"kty":"oct","k":"c2VjcmV0"}]}`:                      "no public key",
		`{"keys":[{"kty":"RSA","e":"AQAB","n":"_________________w"}]}`: "104 bits",
		`{"keys":[]}`: "0 keys", `{"issuer":"x"}`: "not a JWKS", `<html>`: "not a JWKS",
	} {
		if keys, err := ParseKeySet([]byte(document)); !strings.Contains(fmt.Sprint(keys.Len(), " keys ", err), want) || (err == nil) != strings.HasSuffix(want, "keys") {
			t.Errorf("%s: got %d keys and %v, want %q", document, keys.Len(), err, want)
		}
	}
}

func TestARememberedTokenExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v, text := NewVerifier(configWith(edSigner)), edSigner.Sign("acme", claims{"exp": time.Now().Unix() + 60})
		expect(t, "at first", v, text, Valid)
		time.Sleep(time.Minute + leeway - time.Millisecond)
		expect(t, "within the leeway", v, text, Valid)
		time.Sleep(time.Millisecond)
		expect(t, "after it", v, text, Expired)
		if checks := v.counts.results[Valid].Load(); checks != 1 {
			t.Errorf("the signature was checked %d times", checks)
		}
	})
}

func TestARememberedTokenFollowsReloads(t *testing.T) {
	var live Live
	adopt := func(c *Config, refusal error) *Verifier {
		_ = live.Adopt(c, zap.NewNop(), func(*Verifier) error { return refusal })
		return live.current.Load()
	}
	text, otherAudience := edSigner.Sign("acme", nil), configWith(edSigner)
	otherAudience.Audience = "other"
	expect(t, "at first", adopt(configWith(edSigner), nil), text, Valid)
	expect(t, "after a failed reload", adopt(otherAudience, errors.New("no")), text, Valid)
	expect(t, "with its key replaced", adopt(configWith(tokentest.NewSigner("ed", "EdDSA")), nil), text, BadSignature)
	expect(t, "with another audience", adopt(otherAudience, nil), text, WrongAudience)
}

func TestForgedTokensThrottleOnlyTheirSendersNewOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v, seen, fresh := NewVerifier(configWith(edSigner)), edSigner.Sign("seen", nil), edSigner.Sign("fresh", nil)
		forged, other := tokentest.NewSigner("ed", "EdDSA").Sign("acme", nil), sender.Next()
		expect(t, "before", v, seen, Valid)
		for range failureBurst {
			expect(t, "forged", v, forged, BadSignature)
		}
		expect(t, "one too many", v, forged, Throttled)
		expect(t, "seen before", v, seen, Valid)
		for v.throttle.slot(other) == v.throttle.slot(sender) {
			other = other.Next()
		}
		if _, got := v.Verify(fresh, other, time.Now()); got != Valid {
			t.Errorf("another address got %q", got)
		}
		time.Sleep(failureInterval)
		expect(t, "a little later", v, forged, BadSignature)
		expect(t, "and again", v, forged, Throttled)
	})
}

func BenchmarkVerify(b *testing.B) {
	for _, signer := range []tokentest.Signer{rsaSigner, ecSigner} {
		for _, kind := range []string{"seen", "new"} {
			b.Run(signer.Algorithm+"/"+kind, func(b *testing.B) {
				v, text, now := NewVerifier(configWith(signer)), signer.Sign("acme", nil), time.Now()
				b.ReportAllocs()
				for b.Loop() {
					if _, result := v.Verify(text, sender, now); result != Valid {
						b.Fatal(result)
					}
					if kind == "new" {
						v.cache = newCache()
					}
				}
			})
		}
	}
}
