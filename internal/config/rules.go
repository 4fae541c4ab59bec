package config

import (
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sluice/internal/config/yamldoc"
	"sluice/limit"
	"sluice/proxy/cost"
	"sluice/proxy/policy"
	"sluice/proxy/policy/condition"
	"sluice/proxy/request"
)

const maxMessage = 500

// readRule reads the settings of a limit that say how requests are charged to it, and refused.
func (s limitSettings) readRule(r *yamldoc.Report, conditions *conditionReader) policy.RuleSpec {
	rule := policy.RuleSpec{
		Per: readPer(r, s.Per), IgnoreCost: r.Bool(s.IgnoreCost), CostFrom: readCostFrom(r, s.CostFrom),
		RefundOn: readStatuses(r, s.RefundOn), CountOn: readStatuses(r, s.CountOn), WarnAt: readWarnAt(r, s.WarnAt),
		Status: readRefusalStatus(r, s.Status), Message: strings.TrimSpace(r.NonEmpty(s.Message)), Challenge: r.Bool(s.Challenge),
	}
	if s.When != nil && len(s.When) == 0 {
		r.Errorf(s.Size.At, "its when is empty, so it would never apply: add a condition, or remove when")
	}
	if len(s.When) > 0 {
		rule.When = condition.Simplified(conditions.anyOf(s.When))
	}
	if len(s.Unless) > 0 {
		rule.Unless = condition.Simplified(conditions.favouring(s.Unless))
	}
	for _, v := range s.Per {
		kind, _, _ := request.CutKind(v.Text)
		conditions.needGeo(v, (kind != "asn" || conditions.geo.HasASN()) && (kind != "country" || conditions.geo.HasCountry()))
	}
	if len(rule.Message) > maxMessage {
		r.Errorf(s.Message, "is longer than %d bytes: write one sentence", maxMessage)
	}
	return rule
}

// checkSettling checks the settings that correct a charge once the response is known.
func (s limitSettings) checkSettling(r *yamldoc.Report, algorithm limit.Algorithm) {
	if len(s.CountOn) > 0 && len(s.RefundOn) > 0 {
		r.Errorf(first(s.CountOn), "already leaves every other status free: remove refund_on")
	}
	if len(s.CostFrom) > 0 && (algorithm == limit.SlidingWindow || algorithm == limit.Concurrency) {
		r.Errorf(first(s.CostFrom), "%s does not take cost_from: use token_bucket, leaky_bucket or quota", algorithm)
	}
}

func readCostFrom(r *yamldoc.Report, values []value) cost.Source {
	var texts []string
	for _, v := range values {
		if _, err := cost.Parse(v.Text); err != nil {
			r.Errorf(v, "%v", err)
		} else {
			texts = append(texts, v.Text)
		}
	}
	if texts == nil {
		return nil
	}
	sum, err := cost.Parse(texts...)
	if err != nil {
		r.Errorf(first(values), "%v", err)
	}
	return sum
}

func readRefusalStatus(r *yamldoc.Report, v value) int {
	status, _ := strconv.Atoi(v.Text)
	if v.Usable() && status/100 != 4 && status != http.StatusServiceUnavailable {
		r.Errorf(v, "%q cannot be a refusal's status: use 400 to 499, or 503", v.Text)
	}
	return status
}

func readPer(r *yamldoc.Report, values []value) policy.Per {
	var sources policy.Per
	for _, v := range values {
		switch source, err := policy.ParseSource(v.Text); {
		case strings.EqualFold(v.Text, "bearer"):
			r.Errorf(v, "bearer is only for api_keys.from: write api_key, or header:Authorization")
		case err != nil:
			r.Errorf(v, "%v", err)
		case policy.Per{source}.Global() && len(values) > 1:
			r.Errorf(v, "global is one bucket for everyone: use it alone, or leave it out")
		case slices.Contains(sources, source):
			r.Errorf(v, "%q is listed twice: remove one", v.Text)
		default:
			sources = append(sources, source)
		}
	}
	return sources
}

var statusPattern = regexp.MustCompile(`^[1-5](\d\d|xx)$`)

func readStatuses(r *yamldoc.Report, values []value) policy.Statuses {
	var ranges policy.Statuses
	for _, v := range values {
		text := strings.ToLower(v.Text)
		if !statusPattern.MatchString(text) {
			r.Errorf(v, "%q is not a status: write a list of codes or classes, such as [302, 5xx]", v.Text)
			continue
		}
		from, _ := strconv.Atoi(strings.ReplaceAll(text, "x", "0"))
		to, _ := strconv.Atoi(strings.ReplaceAll(text, "x", "9"))
		ranges = append(ranges, policy.StatusRange{From: from, To: to})
	}
	return ranges
}
