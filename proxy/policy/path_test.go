package policy

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"sluice/proxy/request"
	"sluice/proxy/route"
)

// A dialect is one backend's way to read a path. Each bit is a liberty it takes.
type dialect uint8

const (
	cutsRawParameters dialect = 1 << iota
	decodesBeforeSplitting
	splitsAtBackslash
	cutsParameters
	mergesSlashes
	dropsDots
	ignoresCase

	loosest = decodesBeforeSplitting | splitsAtBackslash | cutsParameters | mergesSlashes | dropsDots | ignoresCase
)

// segments is a plain model of the reading, for a path without broken escapes.
func (d dialect) segments(path string) (segments []string) {
	for raw := range strings.SplitSeq(strings.TrimSuffix(path, "/"), "/") {
		if d&cutsRawParameters != 0 {
			raw, _, _ = strings.Cut(raw, ";")
		}
		decoded, _ := url.PathUnescape(raw)
		if d&splitsAtBackslash != 0 {
			decoded = strings.ReplaceAll(decoded, `\`, "/")
		}
		parts := []string{decoded}
		if d&decodesBeforeSplitting != 0 {
			parts = strings.Split(decoded, "/")
		}
		for _, part := range parts {
			if d&cutsParameters != 0 {
				part, _, _ = strings.Cut(part, ";")
			}
			if d&ignoresCase != 0 {
				part = strings.ToLower(strings.ToUpper(part))
			}
			segments = append(segments, part)
		}
	}
	if segments = segments[1:]; d&mergesSlashes != 0 {
		segments = slices.DeleteFunc(segments, func(s string) bool { return s == "" })
	}
	if d&dropsDots != 0 {
		segments = slices.DeleteFunc(segments, func(s string) bool { return s == "." })
	}
	return segments
}

// pick returns the first of the routes that the dialect sends a path to.
func (d dialect) pick(routes []Route, path string) *Route {
	segments := d.segments(path)
	for i := range routes {
		want := dialect(0).segments(routes[i].Path)
		if len(segments) >= len(want) && slices.EqualFunc(want, segments[:len(want)], func(a, b string) bool { return a == b || a == "*" && b != "" }) {
			return &routes[i]
		}
	}
	return nil
}

func FuzzPath(f *testing.F) {
	for _, seed := range []string{
		"/", "/a", "/a/b", "/A/b", "/a/B", "//a//b", "/%61/b", "/a%2Fb", `/a\b`, "/a;x/b", "/a;%2Fb/k", "/a;%2Fx/b", "/a/b/k", "/a/b/%E2%84%AA",
		"/u/1/k", "/U/1%2F2/k", "/u/;/k", "/u//k", "/u/%2F/k", "/u/1/2%5Ck", "/a/b/../k", "/a/b/%2e", "/a%", "/a#", "/\xff", "/a/b%3B/k",
	} {
		f.Add(seed)
	}
	check := pathChecker(f)
	f.Fuzz(func(t *testing.T, path string) { check(t, path) })
}

func TestPathsMadeOfOddParts(t *testing.T) {
	check := pathChecker(t)
	separator := rapid.SampledFrom([]string{"/", "/", "/", "//", `\`, "%2F", "%5c", ";", ";%2F", "%3B/", ";x/"})
	name := rapid.SampledFrom([]string{"a", "a", "b", "k", "u", "A", "K", "%62", "%75", "x", "", ".", "%2e"})
	step := rapid.Custom(func(t *rapid.T) string { return name.Draw(t, "name") + separator.Draw(t, "separator") })
	rapid.Check(t, func(t *rapid.T) {
		check(t, "/"+strings.Join(rapid.SliceOfN(step, 1, 4).Draw(t, "steps"), "")+name.Draw(t, "last"))
	})
}

// pathChecker checks that no backend's reading of a path escapes its route's limit or key.
func pathChecker(t testing.TB) func(t rapid.TB, path string) {
	routes := []flatRoute{ // the most specific first
		{Path: "/a/b/k", APIKey: route.KeyRequired}, {Path: "/u/*/k", APIKey: route.KeyRequired}, {Path: "/a/b", APIKey: route.KeyNone},
		{Path: "/a", APIKey: route.KeyRequired}, {Path: "/", APIKey: route.KeyNone},
	}
	for i := range routes {
		routes[i].StripPrefix, routes[i].Rules = true, []*Rule{bucket(t, routes[i].Path)}
	}
	prepared := routesOf(routes)
	table := tableOf(t, Config{Routes: prepared})
	return func(t rapid.TB, path string) {
		var m Match
		table.Match(&request.Request{Method: "GET", Target: path, Peer: testPeer}, &m)
		if m.Verdict == BadPath || path[0] != '/' || strings.Contains(path, "?") {
			return
		}
		if want := loosest.pick(prepared, path); m.Route != want {
			t.Fatalf("got route %s, want %s", m.Route.Path, want.Path)
		}
		rest, want := loosest.segments(m.Routing.BackendTarget()), loosest.segments(path)[len(loosest.segments(m.Route.Path)):]
		if !slices.Equal(rest, want) {
			t.Fatalf("stripped to %q, want the segments %q", m.Routing.BackendTarget(), want)
		}
		for d := range 2 * ignoresCase {
			if slices.Contains(d.segments(path), "..") {
				t.Fatalf("dialect %06b sees a dot segment", d)
			}
			meant := d.pick(prepared, path)
			if !slices.ContainsFunc(m.Charges, func(c Charge) bool { return c.Rule == meant.Rules[0] }) || meant.APIKey == route.KeyRequired && m.Verdict != NeedsKey {
				t.Fatalf("dialect %06b reads %s, but the request meets only %q", d, meant.Path, summary(&m))
			}
		}
	}
}
