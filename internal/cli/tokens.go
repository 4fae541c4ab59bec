package cli

import (
	"context"
	"fmt"
	"net/url"
	"slices"

	"sluice/internal/config"
	"sluice/proxy/identity/token"
	"sluice/proxy/request"
)

func printTokens(out columns, c *token.Config) {
	if c == nil {
		return
	}
	keys := counted(c.Keys.Len(), "key") + " in " + c.File
	if u, err := url.Parse(c.URL); err == nil && c.URL != "" {
		keys = "the keys at " + u.Scheme + "://" + u.Host + u.EscapedPath() // the rest may be secret
	}
	plan := "the stored customer's"
	if c.PlanClaim != "" {
		plan += ", else the claim " + c.PlanClaim
	}
	if c.DefaultPlan != "" {
		plan += ", else " + c.DefaultPlan
	}
	out.row("JWT", "IS")
	out.row("signed by", keys)
	out.row("issued by", c.Issuer)
	out.row("meant for", c.Audience)
	out.row("customer", "the claim "+c.IDClaim)
	if len(c.Plans) > 0 {
		out.row("plan", plan)
	}
	out.row()
}

// addProviderKeys gives a config's table the provider's keys, if the request has a token that needs them.
func addProviderKeys(ctx context.Context, cfg *config.Config, r *request.Request) (err error) {
	keys := cfg.Proxy.Table.Config().APIKeys
	if keys.JWT == nil || keys.JWT.URL == "" || !slices.ContainsFunc(keys.From, func(p request.Place) bool { return token.HasForm(p.Value(r)) }) {
		return nil
	}
	fetched := *keys.JWT
	if fetched.Keys, err = token.Fetch(ctx, fetched.URL); err != nil {
		return fmt.Errorf("cannot fetch api_keys.jwt.jwks: %w", err)
	}
	cfg.Proxy.Table = cfg.Proxy.Table.WithTokens(token.NewVerifier(&fetched))
	return nil
}
