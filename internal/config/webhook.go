package config

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"sluice/internal/config/yamldoc"
	"sluice/internal/webhook"
)

// maxWarnAt leaves room for shadow quotas and costs from responses, which can pass 100%.
const maxWarnAt = 1000

type webhookSettings struct {
	At     value `mapstructure:"@"`
	URL    value `mapstructure:"url"`
	Secret value `mapstructure:"secret"`
}

// read returns nil if there is no webhook. Its errors quote neither setting, since both may be secrets.
func (s webhookSettings) read(r *yamldoc.Report, limits *definedLimits) *webhook.Endpoint {
	used := s.checkWarnAt(r, limits)
	if !s.At.Given() {
		return nil
	}
	if !used {
		r.Warnf(s.At, "nothing is sent to it: give a quota warn_at: [80%%, 100%%]")
	}
	var e webhook.Endpoint
	var err error
	if r.Require(s.At, s.URL, `url: "https://billing.example.com/hooks"`) {
		e.URL, err = url.Parse(strings.TrimSpace(s.URL.Text))
		if err != nil || e.URL.Hostname() == "" || e.URL.Scheme != "http" && e.URL.Scheme != "https" {
			r.Errorf(s.URL, "is not an http or https URL: write one such as https://billing.example.com/hooks")
		}
	}
	if r.Require(s.At, s.Secret, `secret: "${WEBHOOK_SECRET}"`) {
		if e.Secret, err = webhook.ParseSecret(s.Secret.Text); err != nil {
			r.Errorf(s.Secret, "%v", err)
		}
	}
	return &e
}

// checkWarnAt checks that each warn_at can send its events, and reports whether there is any.
func (s webhookSettings) checkWarnAt(r *yamldoc.Report, limits *definedLimits) (used bool) {
	for _, name := range limits.names {
		defined := limits.entries[name].item
		warnAt := defined.settings.WarnAt
		switch used = used || len(warnAt) > 0; {
		case len(warnAt) == 0 || defined.rule == nil:
		case !defined.rule.Metered():
			r.Errorf(warnAt[0], "is only for customers' quotas: set algorithm: quota and per: api_key, or remove it")
		case !s.At.Given():
			r.Errorf(warnAt[0], `needs somewhere to send its events: add webhook: {url: "https://billing.example.com/hooks", secret: "${WEBHOOK_SECRET}"}`)
		}
	}
	return used
}

// readWarnAt returns the percentages in rising order. It insists on the sign, since 80 could be meant as units.
func readWarnAt(r *yamldoc.Report, values []value) (percents []int64) {
	for _, v := range values {
		number, hasSign := strings.CutSuffix(strings.TrimSpace(v.Text), "%")
		switch percent, err := strconv.ParseInt(strings.TrimSpace(number), 10, 64); {
		case !v.Usable():
		case !hasSign || err != nil || percent < 1 || percent > maxWarnAt:
			r.Errorf(v, "%q is not a whole percentage from 1%% to %d%%: write a list such as [80%%, 100%%]", v.Text, maxWarnAt)
		case slices.Contains(percents, percent):
			r.Errorf(v, "%q is listed twice: remove one", v.Text)
		default:
			percents = append(percents, percent)
		}
	}
	slices.Sort(percents)
	return percents
}
