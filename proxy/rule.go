package proxy

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"sluice/limit"
)

// A rule is a Rule with all that requests need of it worked out.
type rule struct {
	*Rule
	name     string
	sources  []Source // those that name the client; none for a shared bucket
	who      string   // equal for rules with equal sources
	perRoute bool
	perKey   bool
	flat     bool // a request counts 1
	quota    bool
	shadow   bool

	quoted   string // the name as a string, in a header and in JSON alike
	policy   string // its item of RateLimit-Policy
	capacity string
}

func newRule(r *Rule) *rule {
	spec, per := r.Limit.Spec(), r.Sources()
	prepared := &rule{
		Rule:     r,
		name:     spec.Name,
		perRoute: slices.Contains(per, Source{Kind: FromRoute}),
		perKey:   slices.Contains(per, Source{Kind: FromAPIKey}),
		flat:     r.IgnoreCost || spec.Algorithm == limit.Concurrency,
		quota:    spec.Algorithm == limit.Quota,
		shadow:   spec.Shadow,
		quoted:   quoteName(spec.Name),
		capacity: strconv.FormatInt(r.Limit.Capacity(), 10),
	}
	prepared.sources = slices.DeleteFunc(prepareSources(per), func(s Source) bool { return s.Kind == FromGlobal || s.Kind == FromRoute })
	prepared.who = fmt.Sprintf("%q", prepared.sources)
	if spec.Algorithm == limit.Concurrency {
		prepared.policy = fmt.Sprintf(`%s;q=%d;qu="concurrent-requests"`, prepared.quoted, spec.Max)
	} else {
		count, seconds := spec.Rate.Whole()
		prepared.policy = fmt.Sprintf("%s;q=%d;w=%d", prepared.quoted, count, seconds)
	}
	return prepared
}

// prepareSources spells the names as Source.value compares them.
func prepareSources(sources []Source) []Source {
	prepared := slices.Clone(sources)
	for i, s := range prepared {
		switch s.Kind {
		case FromHeader:
			prepared[i].Name = http.CanonicalHeaderKey(s.Name)
		case FromQuery:
			prepared[i].Name = looseName(s.Name)
		}
	}
	return prepared
}

// quoteName percent-encodes what a structured header's string cannot hold plainly.
func quoteName(name string) string {
	quoted := []byte{'"'}
	for _, c := range []byte(name) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			quoted = fmt.Appendf(quoted, "%%%02X", c)
		} else {
			quoted = append(quoted, c)
		}
	}
	return string(quoted) + `"`
}

// partSeparator stands between the parts of a client named by several sources.
const partSeparator = ","

// client names who pays for a request under the rule.
func (r *rule) client(req *Request, m *Match) string {
	var buffer [4]string
	parts := buffer[:0]
	for _, source := range r.sources {
		part := m.Client
		if source.Kind == FromAPIKey && m.KeyID != "" {
			part = m.KeyID
		} else if value := source.value(req, m.query()); req.Masked && isHashed(value) {
			part = value
		} else if value != "" && (!req.Masked || value != withheld) {
			part = hashed(value)
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, partSeparator)
}

// A plan is a Plan with its rules prepared.
type plan struct {
	name  string
	rules []*rule
}

// noPlan is the plan of requests that have none.
var noPlan = &plan{}

// resize returns the plan's own version of a rule, if it has one.
func (p *plan) resize(r *rule) *rule {
	for _, own := range p.rules {
		if own.name == r.name {
			return own
		}
	}
	return r
}
