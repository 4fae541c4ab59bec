package policy

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"sluice/internal/customers"
	"sluice/limit"
	"sluice/proxy/identity"
	"sluice/proxy/request"
	"sluice/proxy/request/requesttest"
	"sluice/proxy/route"
)

var (
	testPeer = netip.MustParseAddr("192.0.2.1")
	testTime = time.Date(2030, 1, 15, 12, 0, 0, 0, time.UTC)
)

// ruleOf makes a rule of the spec at the rate, counted by the sources.
func ruleOf(t testing.TB, spec limit.Spec, rate string, per ...string) *Rule {
	t.Helper()
	var err error
	if rate != "" {
		if spec.Rate, err = limit.ParseRate(rate); err != nil {
			t.Fatal(err)
		}
	}
	l, err := limit.New(spec)
	if err != nil {
		t.Fatal(err)
	}
	return NewRule(l, RuleSpec{Per: sourcesOf(t, per...)})
}

func bucket(t testing.TB, name string, per ...string) *Rule {
	t.Helper()
	return ruleOf(t, limit.Spec{Name: name}, "100/s", per...)
}

func sourcesOf(t testing.TB, texts ...string) (sources Per) {
	t.Helper()
	for _, text := range texts {
		s, err := ParseSource(text)
		if err != nil {
			t.Fatal(err)
		}
		sources = append(sources, s)
	}
	return sources
}

// A testKey is a key and its customer.
type testKey struct {
	customers.Key
	id, plan string
}

func keyOf(id, plan, secret string) testKey {
	return testKey{customers.Key{SHA256: sha256.Sum256([]byte(secret))}, id, plan}
}

func networks(texts ...string) (list []netip.Prefix) {
	for _, text := range texts {
		list = append(list, netip.MustParsePrefix(text))
	}
	return list
}

func tableOf(t testing.TB, c Config) *Table {
	t.Helper()
	table, err := NewTable(c)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

// requestOf reads "METHOD target", and then one header a line.
func requestOf(text string) *request.Request {
	r := requesttest.Parse(text)
	r.Peer, r.Time = testPeer, testTime
	return r
}

func matchOf(table *Table, text string) *Match {
	var m Match
	table.Match(requestOf(text), &m)
	return &m
}

// summary gives the route, the verdict unless it is Forward, and the charges.
func summary(m *Match) string {
	var words []string
	if m.Route != nil {
		words = append(words, m.Route.Name)
	}
	if m.Verdict != Forward {
		words = append(words, [...]string{NoRoute: "404", BadPath: "400", Blocked: "403", NeedsKey: "401", Usage: "usage"}[m.Verdict])
	}
	return strings.TrimSpace(strings.Join(words, " ") + " " + chargeList(m.Charges))
}

// chargeList writes each charge as limit[@scope][*cost][=client], leaving out testPeer.
func chargeList(charges Charges) string {
	var words []string
	for _, c := range charges {
		word := c.Limit.Name()
		if c.Scope != "" {
			word += "@" + c.Scope
		}
		if c.Cost != 1 {
			word += fmt.Sprint("*", c.Cost)
		}
		if c.Client != testPeer.String() {
			word += "=" + c.Client
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

// expectMatches matches each request with one Match, which shows that reuse leaves nothing behind.
func expectMatches(t *testing.T, c Config, cases map[string]string) {
	t.Helper()
	table := tableOf(t, c)
	var m Match
	for text, want := range cases {
		if table.Match(requestOf(text), &m); summary(&m) != want {
			t.Errorf("%.100q: got %q, want %q", text, summary(&m), want)
		}
	}
}

func storeOf(t testing.TB, keys ...testKey) identity.KeyStore {
	t.Helper()
	store := customers.NewIndex()
	for _, key := range keys {
		record, err := store.Record(key.id)
		if err != nil {
			t.Fatal(err)
		}
		record = cmp.Or(record, &customers.Record{ID: key.id, Plan: key.plan})
		record.Keys = append(record.Keys, key.Key)
		store.Add(record)
	}
	store.SetReady()
	return store
}

// A flatRoute is a Route that can be written in one literal.
type flatRoute struct {
	Name, Host, Path, Query, Backend string
	Methods                          []string
	StripPrefix                      bool
	APIKey                           route.KeyMode
	Rules                            []*Rule
	Cost                             int64
}

func routesOf(flat []flatRoute) (routes []Route) {
	for _, f := range flat {
		pattern := route.Route{Name: f.Name, Host: f.Host, Path: f.Path, Query: f.Query, Methods: f.Methods, StripPrefix: f.StripPrefix, APIKey: f.APIKey}
		routes = append(routes, Route{Route: pattern, Backend: f.Backend, Rules: f.Rules, Cost: f.Cost})
	}
	return routes
}
