// Package policy turns a request into its charges: which buckets of which limits
// it must draw on, and how much.
//
// A [Table] is the prepared, immutable form of a [Config]. [Table.Match] spends
// nothing, so the proxy, explain and replay all use it.
package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"sluice/internal/bounded"
	"sluice/limit"
	"sluice/proxy/identity"
	"sluice/proxy/identity/token"
	"sluice/proxy/policy/condition"
	"sluice/proxy/route"
)

// Config says which requests meet which limits.
type Config struct {
	Clients Clients
	APIKeys APIKeys
	Rules   []*Rule // every limit, at its own size
	Plans   []Plan
	Routes  []Route
}

// Clients says how a request's address is found, and which clients are special.
type Clients struct {
	identity.AddressConfig
	Exempt, Block, Priority condition.Any
}

// APIKeys holds the known keys and says where requests carry them.
type APIKeys struct {
	Store         identity.KeyStore  // nil means no keys
	From          identity.KeyPlaces // empty means the default ones
	JWT           *token.Config      // nil means no tokens
	AnonymousPlan string
	UsagePath     string
	// Resize returns the rules for a customer's Limits on a plan. It leaves out
	// a size that the config no longer allows, so that the plan's applies.
	Resize func(plan, limits string) []*Rule
}

// Route sends the requests that it matches to a backend, under its limits.
type Route struct {
	route.Route
	Backend string
	Rules   []*Rule // at most limit.MaxCharges, a plan's included
	Cost    int64   // 0 means 1
	MaxBody int64   // in bytes; 0 means any size
}

// Patterns returns what each of the routes matches.
func Patterns(routes []Route) []route.Route {
	patterns := make([]route.Route, len(routes))
	for i := range routes {
		patterns[i] = routes[i].Route
	}
	return patterns
}

// A Table is a Config prepared for matching. It is safe for concurrent use.
type Table struct {
	config    Config
	index     *route.Index
	addresses *identity.Addresses
	keys      identity.KeyStore
	tokens    *token.Verifier // nil without APIKeys.JWT
	plans     map[string]*Plan
	ownPlans  *bounded.Map[ownPlanKey, *Plan]
	anonymous *Plan
	usagePath route.OwnPath
	masks     masks
}

// NewTable prepares a Config, which must not be changed afterwards.
func NewTable(c Config) (*Table, error) {
	if len(c.APIKeys.From) == 0 {
		c.APIKeys.From = identity.DefaultKeyPlaces()
	}
	if c.APIKeys.Store == nil {
		c.APIKeys.Store = identity.NoKeys{}
	}
	t := &Table{
		config: c, addresses: identity.NewAddresses(c.Clients.AddressConfig), keys: c.APIKeys.Store,
		plans: map[string]*Plan{}, ownPlans: bounded.NewMap[ownPlanKey, *Plan](maxOwnPlans),
	}
	if c.APIKeys.JWT != nil {
		t.tokens = token.NewVerifier(c.APIKeys.JWT)
	}
	for i := range c.Plans {
		t.plans[c.Plans[i].Name] = &c.Plans[i]
	}
	t.masks = newMasks(t.allRules(), &c)
	var err error
	t.index, err = route.NewIndex(Patterns(c.Routes))
	if err := errors.Join(err, t.prepareKeys(c.APIKeys)); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *Table) prepareKeys(c APIKeys) (err error) {
	if t.anonymous = t.plan(c.AnonymousPlan); t.anonymous.Name != c.AnonymousPlan {
		return fmt.Errorf("anonymous_plan %q is not a plan", c.AnonymousPlan)
	}
	if t.usagePath, err = route.ParseOwnPath(c.UsagePath); err != nil {
		return fmt.Errorf("usage_path %w", err)
	}
	for plan := range c.Store.KeysByPlan() {
		if t.plan(plan).Name != plan {
			return fmt.Errorf("a key has the unknown plan %q", plan)
		}
	}
	return nil
}

// Config returns what the table was made from, with its defaults. It must not be changed.
func (t *Table) Config() *Config { return &t.config }

// Addresses returns how the table finds a client's address.
func (t *Table) Addresses() *identity.Addresses { return t.addresses }

func (t *Table) plan(name string) *Plan { return cmp.Or(t.plans[name], noPlan) }

// allRules returns every rule in each of its sizes, some of them more than once.
func (t *Table) allRules() []*Rule {
	rules := slices.Clone(t.config.Rules)
	for _, r := range t.config.Routes {
		rules = append(rules, r.Rules...)
	}
	for _, p := range t.config.Plans {
		rules = append(rules, p.Rules...)
	}
	return rules
}

// Challenges reports whether any limit has a challenge.
func (t *Table) Challenges() bool {
	return slices.ContainsFunc(t.allRules(), func(r *Rule) bool { return r.Challenge })
}

// Limits returns the limit of each of those rules.
func (t *Table) Limits() (limits []*limit.Limit) {
	for _, r := range t.allRules() {
		limits = append(limits, r.Limit)
	}
	return limits
}
