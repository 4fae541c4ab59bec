package config

import (
	"net/url"
	"strings"

	"sluice/internal/config/yamldoc"
	"sluice/internal/hosts"
	"sluice/proxy/identity/token"
)

type jwtSettings struct {
	At          value `mapstructure:"@"`
	JWKS        value `mapstructure:"jwks"`
	Issuer      value `mapstructure:"issuer"`
	Audience    value `mapstructure:"audience"`
	IDClaim     value `mapstructure:"id_claim" default:"sub"`
	PlanClaim   value `mapstructure:"plan_claim"`
	DefaultPlan value `mapstructure:"default_plan"`
}

// read returns nil if the config takes no tokens.
func (s jwtSettings) read(r *yamldoc.Report, dir *folder, plans *definedPlans) *token.Config {
	if !s.At.Given() {
		return nil
	}
	r.Require(s.At, s.Issuer, `issuer: "https://id.example.com/"`)
	r.Require(s.At, s.Audience, "audience: my-api")
	c := &token.Config{Plans: plans.names, ValidID: yamldoc.ValidName, Claims: token.Claims{
		Issuer: r.NonEmpty(s.Issuer), Audience: r.NonEmpty(s.Audience),
		IDClaim: r.NonEmpty(s.IDClaim), PlanClaim: r.NonEmpty(s.PlanClaim), DefaultPlan: s.DefaultPlan.Text,
	}}
	switch {
	case !r.Require(s.At, s.JWKS, `jwks: "https://id.example.com/jwks.json"`):
	case strings.Contains(s.JWKS.Text, "://"):
		c.URL = s.readURL(r)
	default:
		c.File, c.Keys = s.readFile(r, dir)
	}
	s.checkPlans(r, plans)
	return c
}

func (s jwtSettings) readURL(r *yamldoc.Report) string {
	u, err := url.Parse(strings.TrimSpace(s.JWKS.Text))
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" {
		r.Errorf(s.JWKS, "is neither an https:// or http:// URL nor a file's name")
		return ""
	}
	if u.Scheme == "http" && !hosts.IsLoopback(u.Hostname()) {
		r.Warnf(s.JWKS, "is plain HTTP, so whoever can change that traffic can forge tokens: use https://")
	}
	return u.String()
}

func (s jwtSettings) readFile(r *yamldoc.Report, dir *folder) (path string, keys *token.KeySet) {
	if strings.HasPrefix(s.JWKS.Text, "{") {
		r.Errorf(s.JWKS, "takes a URL or a file's name, not its contents")
		return "", nil
	}
	path, file := dir.readNamed(r, s.JWKS, token.MaxKeySetSize)
	if path == "" {
		return "", nil
	}
	keys, err := token.ParseKeySet([]byte(yamldoc.DecodeText(file.Data)))
	if err != nil {
		r.Errorf(s.JWKS, "%q %v", path, err)
	} else if keys.Len() == 0 {
		r.Warnf(s.JWKS, "%q has no keys, so no token is valid", path)
	}
	return path, keys
}

func (s jwtSettings) checkPlans(r *yamldoc.Report, plans *definedPlans) {
	switch {
	case s.DefaultPlan.Usable():
		plans.find(r, s.DefaultPlan)
	case plans.incomplete:
	case s.PlanClaim.Given() && len(plans.names) == 0:
		r.Errorf(s.PlanClaim, "there are no plans for a token to name: define them under plans")
	case !s.PlanClaim.Given() && len(plans.names) > 0:
		r.Warnf(s.At, "a token whose customer is not stored has no plan, and gets 503: set default_plan or plan_claim")
	}
}
