package policy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"sluice/limit"
	"sluice/proxy/cost"
	"sluice/proxy/policy/condition"
	"sluice/proxy/request"
)

// RuleSpec says how requests are charged to a limit.
type RuleSpec struct {
	Per        Per // empty means by address
	IgnoreCost bool
	RefundOn   Statuses
	CostFrom   cost.Source // nil unless the response tells the real cost
	CountOn    Statuses    // if set, only these statuses are charged
	WarnAt     []int64     // the percentages of a metered quota that send an event, in rising order

	When   condition.Condition // nil means always
	Unless condition.Condition // nil means never

	Status    int    // of a refusal; 0 means 429
	Message   string // for a refusal's page and detail
	Challenge bool   // a refused browser may earn a bucket of its own
}

// A Rule is a limit together with the way requests are charged to it. A plan's
// resized limit is another Rule of the same name. It never changes.
type Rule struct {
	RuleSpec
	Limit  *limit.Limit
	Name   string
	Shadow bool
	Labels Labels

	naming    Per    // the sources that tell clients apart
	namingID  string // equal for rules whose naming sources are equal
	perRoute  bool
	perKey    bool
	onlyByKey bool // with a second source, a key's holder could make any number of buckets
	flat      bool // a request counts 1
	quota     bool
	preflight func() *Rule
}

// NewRule works out all that requests need of a limit and its spec.
func NewRule(l *limit.Limit, s RuleSpec) *Rule {
	if len(s.Per) == 0 {
		s.Per = Per{byAddress{}}
	}
	spec, naming := l.Spec(), s.Per.naming()
	r := &Rule{
		RuleSpec: s, Limit: l, Name: spec.Name, Shadow: spec.Shadow, Labels: labelsOf(l, 0),
		naming:    naming,
		namingID:  fmt.Sprintf("%q", naming.Names()),
		perRoute:  slices.Contains(s.Per, Source(byRoute)),
		perKey:    s.Per.ByKey(),
		onlyByKey: s.Per.ByKey() && len(naming) == 1,
		flat:      s.IgnoreCost || spec.Algorithm == limit.Concurrency,
		quota:     spec.Algorithm == limit.Quota,
	}
	r.preflight = sync.OnceValue(r.forPreflights)
	return r
}

// appliesTo gives the client no benefit of the doubt.
func (r *Rule) appliesTo(s *condition.Subject) bool {
	return (r.When == nil || r.When.Test(s) != condition.Never) && (r.Unless == nil || r.Unless.Test(s) != condition.Always)
}

// Places returns the headers, query parameters and cookies that the rule reads.
func (r *Rule) Places() []request.Place {
	return slices.Concat(r.Per.Places(), condition.Places(r.When), condition.Places(r.Unless))
}

// Describe says what the limit allows, and what else the rule does.
func (r *Rule) Describe() string {
	words := []string{r.Limit.Describe()}
	if r.IgnoreCost && r.Limit.Spec().Algorithm != limit.Concurrency {
		words = append(words, "ignores cost")
	}
	if len(r.RefundOn) > 0 {
		words = append(words, "refunds on "+r.RefundOn.String())
	}
	if len(r.CountOn) > 0 {
		words = append(words, "counts only "+r.CountOn.String())
	}
	if r.CostFrom != nil {
		words = append(words, "a request costs "+r.CostFrom.Describe())
	}
	for _, percent := range r.WarnAt {
		words = append(words, fmt.Sprintf("warns at %d%%", percent))
	}
	if r.When != nil {
		words = append(words, "when "+r.When.String())
	}
	if r.Unless != nil {
		words = append(words, "unless "+r.Unless.String())
	}
	if r.Status != 0 {
		words = append(words, "refuses with "+strconv.Itoa(r.Status))
	}
	if r.Challenge {
		words = append(words, "a browser that solves the challenge gets its own")
	}
	if r.Shadow {
		words = append(words, "shadow: never refuses")
	}
	return strings.Join(words, "; ")
}
