package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"sluice/internal/config/yamldoc"
	"sluice/proxy/backend"
	"sluice/proxy/policy"
	"sluice/proxy/route"
)

type routesGroup struct {
	List []routeSettings `mapstructure:"routes"`
}

type routeSettings struct {
	At          value   `mapstructure:"@"`
	Name        value   `mapstructure:"name"`
	Hosts       []value `mapstructure:"host"`
	Paths       []value `mapstructure:"path" commas:"true"`
	Query       value   `mapstructure:"query"`
	Methods     []value `mapstructure:"methods"`
	Backend     value   `mapstructure:"backend"`
	Limits      []value `mapstructure:"limits" ifSection:"takes only names here: define the limit under limits at the top level, and list its name"`
	Cost        value   `mapstructure:"cost"`
	StripPrefix value   `mapstructure:"strip_prefix"`
	APIKey      value   `mapstructure:"api_key"`
	MaxBody     value   `mapstructure:"max_body"`
}

// maxPatterns bounds the hosts of one route times its paths.
const maxPatterns = 10_000

// read adds to p a route for each host and path of each entry, and the backends that they give
// as a URL. It returns the settings of each of those routes.
func (g routesGroup) read(r *yamldoc.Report, top *settings, limits *definedLimits, backends *definedBackends, p *draft) (each []routeSettings) {
	if len(g.List) == 0 {
		r.Errorf(top.At, `there is no route: add one, as in routes: [{backend: "http://127.0.0.1:3000"}]`)
	}
	implicit := map[string]backend.Config{}
	names := definitions[struct{}]{kind: "route"}
	for _, s := range g.List {
		rt := s.read(r, limits)
		if s.Name.Given() {
			names.define(r, s.At, s.Name, struct{}{})
		}
		if r.Require(s.At, s.Backend, "backend: http://127.0.0.1:3000") {
			rt.Backend = routeBackend(r, backends, s.Backend, implicit)
		}
		if rt.APIKey >= route.KeyOptional && !top.Customers.APIKeys.At.Given() {
			r.Errorf(s.APIKey, "%q needs keys to check: add api_keys: {file: keys.yaml}", s.APIKey.Text)
		}
		for _, single := range s.split(r) {
			rt.Host, rt.Path = r.NonEmpty(first(single.Hosts)), cmp.Or(r.NonEmpty(first(single.Paths)), "/")
			p.Routes, each = append(p.Routes, rt), append(each, single)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(implicit)) {
		p.Proxy.Backends = append(p.Proxy.Backends, implicit[name])
	}
	return each
}

// split returns the settings once for each pair of a host and a path.
func (s routeSettings) split(r *yamldoc.Report) (each []routeSettings) {
	switch {
	case s.Hosts != nil && len(s.Hosts) == 0, s.Paths != nil && len(s.Paths) == 0:
		r.Errorf(s.At, "an empty host or path would match nothing: list one, or leave the setting out for all")
	case len(s.Hosts)*len(s.Paths) > maxPatterns:
		r.Errorf(s.At, "its hosts times its paths are more than %d: use a wildcard host", maxPatterns)
		return nil
	}
	for host := range max(len(s.Hosts), 1) {
		for path := range max(len(s.Paths), 1) {
			single := s
			single.Hosts, single.Paths = s.Hosts[host:min(host+1, len(s.Hosts))], s.Paths[path:min(path+1, len(s.Paths))]
			each = append(each, single)
		}
	}
	return each
}

func (s routeSettings) read(r *yamldoc.Report, limits *definedLimits) policy.Route {
	rt := policy.Route{Route: route.Route{
		Host:        first(s.Hosts).Text,
		Path:        cmp.Or(first(s.Paths).Text, "/"),
		Query:       r.NonEmpty(s.Query),
		StripPrefix: r.Bool(s.StripPrefix),
	}, Cost: r.Int(s.Cost, 1, maxUnits, 1), MaxBody: r.Size(s.MaxBody, 1)}
	if s.APIKey.Usable() {
		rt.APIKey = route.KeyNone + route.KeyMode(r.Choice(s.APIKey, "none", "optional", "required"))
	}
	for _, v := range s.Methods {
		if method := strings.ToUpper(v.Text); !v.Invalid && !slices.Contains(rt.Methods, method) {
			rt.Methods = append(rt.Methods, method)
		}
	}
	listed := map[string]bool{}
	for _, name := range s.Limits {
		if defined := useLimit(r, limits, name, listed); defined != nil {
			rt.Rules = append(rt.Rules, defined.rule)
		}
	}
	// Unlike a position, the pattern stays when routes are reordered, and so do the buckets of a limit per route.
	// Of several hosts or paths the first counts, which stays when others are added.
	rt.Name = cmp.Or(s.Name.Text, rt.Pattern())
	return rt
}

// checkMatches reports errors in what the routes match, and returns whether
// there are none.
func checkMatches(r *yamldoc.Report, list []routeSettings, routes []policy.Route) bool {
	var readable []policy.Route
	var settings []routeSettings
	for i, s := range list {
		if !s.At.Invalid && !first(s.Hosts).Invalid && !first(s.Paths).Invalid && !s.Query.Invalid && (len(s.Methods) == 0 || len(routes[i].Methods) > 0) {
			readable, settings = append(readable, routes[i]), append(settings, s)
		}
	}
	valid := len(readable) == len(routes)
	for _, p := range route.Check(policy.Patterns(readable)) {
		s := settings[p.Route]
		places := map[string]value{"host": first(s.Hosts), "path": first(s.Paths), "query": s.Query, "methods": first(s.Methods)}
		if at := places[p.Setting].Or(s.At); p.Warning {
			r.Warnf(at, "%s", p.Text)
		} else {
			r.Errorf(at, "%s", p.Text)
			valid = false
		}
	}
	return valid
}
