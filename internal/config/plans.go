package config

import (
	"fmt"
	"sync"

	"sluice/internal/config/yamldoc"
	"sluice/internal/customers"
	"sluice/limit"
	"sluice/proxy/policy"
)

type plansGroup struct {
	List []planSettings `mapstructure:"plans"`
}

type planSettings struct {
	At     value          `mapstructure:"@"`
	Name   value          `mapstructure:"name"`
	Limits []sizeSettings `mapstructure:"limits" plain:"name"`
}

// sizeSettings are the part of a limit that a plan may change. In a plan, a
// name alone stands for one that changes nothing.
type sizeSettings customers.SizeSettings

// ExplainKey answers a plan that tries to change another setting of a limit.
func (sizeSettings) ExplainKey(key string) string {
	if _, ok := limitKeys()[key]; ok {
		return fmt.Sprintf("a plan changes only a limit's size: set %s where the limit is defined", key)
	}
	return ""
}

var limitKeys = sync.OnceValue(yamldoc.Settings[limitSettings])

type definedPlan struct {
	policy.Plan
	at    []value               // where each of Rules is named
	specs map[string]limit.Spec // of each of Rules, as written
}

type definedPlans = definitions[*definedPlan]

func (g plansGroup) read(r *yamldoc.Report, limits *definedLimits, p *draft) *definedPlans {
	plans := &definedPlans{kind: "plan"}
	for _, s := range g.List {
		plan := &definedPlan{Plan: policy.Plan{Name: s.Name.Text}, specs: map[string]limit.Spec{}}
		listed := map[string]bool{}
		for _, size := range s.Limits {
			if !r.Require(size.At, size.Name, "name: my-limit") {
				continue
			}
			if own := resized(r, useLimit(r, limits, size.Name, listed), size); own != nil {
				plan.Rules, plan.at, plan.specs[own.rule.Name] = append(plan.Rules, own.rule), append(plan.at, size.At), own.spec
			}
		}
		plans.define(r, s.At, s.Name, plan)
		p.Plans = append(p.Plans, plan.Plan)
	}
	return plans
}

// resized returns a limit at another size, or nil after an error.
func resized(r *yamldoc.Report, base *definedLimit, size sizeSettings) *definedLimit {
	if base == nil {
		resize(r, &limit.Spec{}, size) // for its own errors
		return nil
	}
	if size == (sizeSettings{At: size.At, Name: size.Name}) {
		return base
	}
	spec := base.spec
	if !resize(r, &spec, size) {
		return nil
	}
	if l := newLimit(r, spec, limitSettings{Size: size}); l != nil {
		return &definedLimit{spec: spec, rule: policy.NewRule(l, base.rule.RuleSpec)}
	}
	return nil
}

// resize sets the sizes that s gives, and reports whether it could read them all.
func resize(r *yamldoc.Report, spec *limit.Spec, s sizeSettings) bool {
	before := r.ErrorCount()
	if s.Rate.Usable() {
		var err error
		if spec.Rate, err = limit.ParseRate(s.Rate.Text); err != nil {
			r.Errorf(s.Rate, "%v", err)
		}
	}
	spec.Burst = r.Int(s.Burst, 1, maxUnits, spec.Burst)
	spec.Max = r.Int(s.Max, 1, maxUnits, spec.Max)
	spec.MaxWait = r.Duration(s.MaxWait, 0, spec.MaxWait)
	if s.Initial.Usable() {
		spec.Initial = new(r.Int(s.Initial, 0, maxUnits, 0))
	}
	return r.ErrorCount() == before && !s.At.Invalid && !s.Rate.Invalid && !s.Burst.Invalid && !s.Max.Invalid
}
