package config

import (
	"errors"
	"strings"
	"time"

	"sluice/internal/config/yamldoc"
	"sluice/limit"
	"sluice/proxy/policy"
)

const maxUnits = 1_000_000_000_000 // of a limit's units

type limitsGroup struct {
	List []limitSettings `mapstructure:"limits"`
}

type limitSettings struct {
	Size       sizeSettings        `mapstructure:",squash"`
	Algorithm  value               `mapstructure:"algorithm"`
	Timezone   value               `mapstructure:"timezone"`
	Per        []value             `mapstructure:"per"`
	IgnoreCost value               `mapstructure:"ignore_cost"`
	Shadow     value               `mapstructure:"shadow"`
	RefundOn   []value             `mapstructure:"refund_on"`
	Ban        value               `mapstructure:"ban"`
	CountOn    []value             `mapstructure:"count_on"`
	CostFrom   []value             `mapstructure:"cost_from"`
	WarnAt     []value             `mapstructure:"warn_at"`
	When       []conditionSettings `mapstructure:"when" oneOrList:"true"`
	Unless     []conditionSettings `mapstructure:"unless" oneOrList:"true"`
	Status     value               `mapstructure:"status"`
	Message    value               `mapstructure:"message"`
	Challenge  value               `mapstructure:"challenge"`
}

// A definedLimit is an entry of limits, with what a plan needs to resize it.
type definedLimit struct {
	settings limitSettings
	spec     limit.Spec   // as written, so that a default burst follows a plan's rate
	rule     *policy.Rule // nil if the entry has an error
}

type definedLimits = definitions[*definedLimit]

func (g limitsGroup) read(r *yamldoc.Report, conditions *conditionReader, allShadow bool, p *draft) *definedLimits {
	limits := &definedLimits{kind: "limit"}
	for _, s := range g.List {
		defined := s.read(r, conditions, allShadow)
		limits.define(r, s.Size.At, s.Size.Name, defined)
		if defined.rule != nil {
			p.Rules = append(p.Rules, defined.rule)
		}
	}
	return limits
}

func (s limitSettings) read(r *yamldoc.Report, conditions *conditionReader, allShadow bool) *definedLimit {
	name := s.Size.Name
	if strings.ContainsFunc(name.Text, func(c rune) bool { return c > '~' || c == '"' || c == '\\' }) {
		r.Errorf(name, `%q cannot stand in a RateLimit header: use ASCII, without " and \`, name.Text)
	}
	rule := s.readRule(r, conditions)
	d := &definedLimit{settings: s, spec: limit.Spec{
		Name:       name.Text,
		Timezone:   readTimezone(r, s.Timezone),
		Shadow:     r.Bool(s.Shadow) || allShadow,
		Ban:        r.Duration(s.Ban, 0, 0),
		Refundable: len(s.RefundOn) > 0,
		CountLater: len(s.CountOn) > 0,
	}}
	if d.spec.Ban > 0 && rule.Per.Shared() {
		r.Errorf(s.Ban, "with per: %s, one client would get everyone banned: remove ban, or count per ip or api_key", rule.Per[0])
	}
	var err error
	if s.Algorithm.Given() {
		if d.spec.Algorithm, err = limit.ParseAlgorithm(strings.ToLower(s.Algorithm.Text)); err != nil {
			r.Errorf(s.Algorithm, "%v", err)
		}
	}
	s.checkSettling(r, d.spec.Algorithm)
	if readable := resize(r, &d.spec, s.Size); readable && err == nil {
		if l := newLimit(r, d.spec, s); l != nil {
			d.rule = policy.NewRule(l, rule)
		}
	}
	return d
}

// newLimit reports each of the spec's errors at the setting in s that caused it.
func newLimit(r *yamldoc.Report, spec limit.Spec, s limitSettings) *limit.Limit {
	l, err := limit.New(spec)
	if err == nil {
		return l
	}
	places := map[string]value{
		"rate": s.Size.Rate, "burst": s.Size.Burst, "initial": s.Size.Initial, "max_wait": s.Size.MaxWait,
		"max": s.Size.Max, "timezone": s.Timezone, "ban": s.Ban, "refund_on": first(s.RefundOn), "count_on": first(s.CountOn),
	}
	for _, err := range err.(interface{ Unwrap() []error }).Unwrap() { // New joins its errors
		if specErr, ok := errors.AsType[*limit.SpecError](err); ok && specErr.Setting != "name" {
			at := s.Size.At
			at.Key = specErr.Setting
			r.Errorf(places[specErr.Setting].Or(at), "%s", specErr.Problem)
		}
	}
	return nil
}

func readTimezone(r *yamldoc.Report, v value) *time.Location {
	if !v.Usable() {
		return nil
	}
	// Local would give each instance a calendar of its own.
	zone, err := time.LoadLocation(v.Text)
	if err != nil || zone == time.Local || v.Text == "" {
		r.Errorf(v, "%q is not a time zone: write an IANA name, such as Europe/Berlin or UTC", v.Text)
		return nil
	}
	return zone
}

// useLimit finds a limit that a route or plan lists. It returns nil after an error.
func useLimit(r *yamldoc.Report, limits *definedLimits, name value, listed map[string]bool) *definedLimit {
	defined, ok := limits.find(r, name)
	if ok && listed[name.Text] {
		r.Errorf(name, "%q is listed twice: remove one", name.Text)
		return nil
	}
	listed[name.Text] = true
	if !ok || defined.rule == nil {
		return nil
	}
	return defined
}
