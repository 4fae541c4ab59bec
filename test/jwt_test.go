//go:build unix

package test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"sluice/proxy/identity/token/tokentest"
	"sluice/test/harness"
)

func jwtConfig(jwks, more string) string {
	return `api_keys: {usage_path: /usage, jwt: {jwks: "` + jwks + `", issuer: "https://id.example.com/", audience: api, plan_claim: plan` + more + "}}\n" +
		"log: {access: all, format: json}" + paidAPI
}

func (s paidSite) bearing(token, path string, status int) string {
	s.t.Helper()
	r := s.Get(path, "Authorization: Bearer "+token)
	if r.Status != status {
		s.t.Errorf("%s: status %d, want %d: %s", path, r.Status, status, r.Body)
	}
	return r.Body
}

func TestJWTsFromAProvider(t *testing.T) {
	t.Parallel()
	signer := tokentest.NewSigner("one", "ES256")
	var down atomic.Bool
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if down.Load() {
			w.WriteHeader(http.StatusBadGateway)
		}
		_, _ = io.WriteString(w, tokentest.JWKS(signer))
	}))
	defer provider.Close()
	config := jwtConfig(provider.URL, ", default_plan: free")
	s := paidSite{harness.Start(t, config), t}
	s.WaitLog("fetched api_keys.jwt.jwks")
	pro, expired := signer.Sign("auth0|7", tokentest.Claims{"plan": "pro"}), signer.Sign("late", tokentest.Claims{"exp": 1})

	s.bearing(pro, "/", 200)
	expectParts(t, s.bearing(pro, "/usage", 200), `"auth0|7"`, `"pro"`, "4999")
	expectParts(t, s.bearing(signer.Sign("b", tokentest.Claims{"plan": "gold"}), "/usage", 200), `"free"`)
	s.bearing(expired, "/", 401)
	s.bearing(expired, "/try", 200)
	s.bearing(signer.Sign("a\r\nX-Sluice-Plan: pro", nil), "/", 401)
	s.bearing(signer.Sign(strings.Repeat("a", 129), nil), "/", 401)
	expectParts(t, s.run("", "usage", "auth0|7").Stdout, "monthly", "999")
	s.expectExport("", "auth0|7 monthly 1/5000")
	expectParts(t, s.run("", "check").Stdout, "the keys at "+provider.URL, "else the claim plan, else free")
	expectParts(t, s.run("", "explain", "GET", "/", "-H", "Authorization: Bearer "+pro).Stdout, "JWT:", "auth0|7", "5000")
	expectParts(t, s.run("", "explain", "GET", "/", "-H", "Authorization: Bearer "+expired).Stdout, "401", "expired")

	s.AwaitReload(func() { s.api("PUT", "customers/auth0%7C7", `{"plan": "free"}`, 201) })
	expectParts(t, s.bearing(pro, "/usage", 200), `"free"`)
	s.AwaitReload(func() { s.api("PATCH", "customers/auth0%7C7", `{"suspended": "unpaid"}`, 200) })
	s.bearing(pro, "/", 403)

	keys := contentOf(t, s.Dir, "keys.yaml")
	expectParts(t, s.AwaitReload(func() { _ = os.Remove(filepath.Join(s.Dir, "keys.yaml")) }), harness.ReloadFailed)
	s.bearing(pro, "/", 403)
	s.ReloadFile("keys.yaml", keys)

	down.Store(true)
	s.Reload(jwtConfig(provider.URL, ""))
	s.bearing(signer.Sign("c", tokentest.Claims{"plan": "pro"}), "/", 200)
	s.bearing(signer.Sign("d", tokentest.Claims{"plan": "gold"}), "/", 503)
	expectParts(t, s.Get(s.AdminURL+"/metrics").Body, "sluice_jwt_keys 1", "sluice_jwt_provider_up ",
		`sluice_jwt_checks_total{result="expired"} 2`, "sluice_jwt_unknown_plans_total 2")
	s.WaitLog(`"jwt":"expired"`)
	if strings.Contains(s.Logs(), "eyJ") {
		t.Error("a token is in the log")
	}

	late := paidSite{harness.Start(t, config), t}
	late.bearing(pro, "/", 503)
	late.bearing("not-a-token", "/", 401)
	expectParts(t, late.WaitLog("cannot fetch"), "status 502")
}

func TestJWTKeysInAFileAreWatched(t *testing.T) {
	t.Parallel()
	first, second := tokentest.NewSigner("one", "EdDSA"), tokentest.NewSigner("two", "EdDSA")
	s := paidSite{harness.Start(t, jwtConfig("jwks.json", ", default_plan: free"), harness.File("jwks.json", "\ufeff"+tokentest.JWKS(first))), t}
	old, next := first.Sign("acme", nil), second.Sign("acme", nil)
	s.bearing(old, "/", 200)
	s.bearing(next, "/", 401)
	s.ReloadFile("jwks.json", tokentest.JWKS(second))
	s.bearing(old, "/", 401)
	expectParts(t, s.bearing(next, "/usage", 200), "99")

	broken := harness.RunWith(t, harness.Args("check"), harness.File("jwks.json", "{}"),
		harness.File("config.yaml", "api_keys: {jwt: {jwks: jwks.json, default_plan: gold}}"+paidAPI))
	expectParts(t, broken.Stderr, "issuer is missing", "audience is missing", "is not a JWKS", "no plan is named")
}
