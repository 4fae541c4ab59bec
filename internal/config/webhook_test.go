package config

import (
	"strings"
	"testing"
)

func TestWebhookErrorsNameTheCauseAndNoSecret(t *testing.T) {
	const (
		hook  = "webhook: {url: \"https://example.com\", secret: aHVzaGh1c2hodXNoaHVzaGh1c2hodXNo}\n"
		quota = "api_keys: {store: redis}\nredis: {url: \"redis://cache\"}\nlimits:\n  - {name: m, per: api_key, algorithm: quota, rate: 9/month, warn_at: [80%]}\n"
	)
	for _, c := range []struct{ from, to, want string }{
		{"[80%]", "[80]", "not a whole percentage"},
		{"[80%]", "[0%]", "not a whole percentage"},
		{"[80%]", "[80%, 80 %]", "listed twice"},
		{"per: api_key", "per: ip", "only for customers' quotas"},
		{hook, "", "needs somewhere to send"},
		{"https://example.com", "example.com/hush", "not an http or https URL"},
		{"aHVzaGh1c2hodXNoaHVzaGh1c2hodXNo", "hush", "openssl rand"},
	} {
		got := loadErrors(t, site(t, oneRoute+strings.Replace(hook+quota, c.from, c.to, 1)))
		if !strings.Contains(got, c.want) || strings.Contains(got, "hush") {
			t.Errorf("with %q, the errors are:\n%s", c.to, got)
		}
	}
}
