package route

import (
	"cmp"
	"net/http"
	"slices"
)

// A KeyUse is what a route makes of API keys for some of its methods.
type KeyUse struct {
	Mode    KeyMode
	Methods []string // nil for all that the route's other uses do not name
}

// KeyUses returns what each route makes of API keys: its own api_key, or else
// that of the next less specific route that matches its pattern, which may
// depend on the method. A route that Check finds malformed has no uses.
func KeyUses(routes []Route) [][]KeyUse {
	prepared, _ := prepareRoutes(routes)
	x, methods := indexEntries(prepared), distinctMethods(prepared)
	all := make([][]KeyUse, len(routes))
	var s Search
	for _, r := range prepared {
		s.path.read(cmp.Or(r.Path, "/"))
		var uses []KeyUse
		for _, method := range methods {
			if !r.takes(method) {
				continue
			}
			s.run(x, r.host, method, r.Query)
			if len(s.found) > 0 && s.found[0].rank < r.rank {
				continue // a more specific route has these requests
			}
			mode := KeyNone
			if i := slices.IndexFunc(s.found, func(other *entry) bool { return other.APIKey != KeyInherit }); i >= 0 {
				mode = s.found[i].APIKey
			}
			uses = withMethod(uses, mode, method)
		}
		if len(uses) == 1 {
			uses[0].Methods = nil
		}
		all[r.position] = uses
	}
	return all
}

// distinctMethods are those that the routes tell apart. The first is "", for any other.
func distinctMethods(routes []*entry) []string {
	methods := []string{"", http.MethodHead} // which GET covers
	for _, r := range routes {
		methods = append(methods, r.methods...)
	}
	slices.Sort(methods)
	return slices.Compact(methods)
}

func withMethod(uses []KeyUse, mode KeyMode, method string) []KeyUse {
	i := slices.IndexFunc(uses, func(use KeyUse) bool { return use.Mode == mode })
	switch {
	case method == "":
		return append(uses, KeyUse{Mode: mode})
	case i < 0:
		return append(uses, KeyUse{mode, []string{method}})
	case uses[i].Methods != nil:
		uses[i].Methods = append(uses[i].Methods, method)
	}
	return uses
}
