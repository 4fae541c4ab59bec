package route

import (
	"fmt"
	"net/http"
	"slices"
)

// An OwnPath is one path that Sluice answers itself, on any host. The zero value is none.
type OwnPath struct{ segments []segment }

// ParseOwnPath reads such a path. An empty one is none.
func ParseOwnPath(path string) (OwnPath, error) {
	if err := asError(path, checkPath(path)); err != nil {
		return OwnPath{}, err
	}
	segments := splitPath(path)
	if path != "" && (segments == nil || slices.ContainsFunc(segments, func(s segment) bool { return s.isStar() })) {
		return OwnPath{}, fmt.Errorf("%q would hide the backend's pages: use a path of its own, such as /usage", path)
	}
	return OwnPath{segments}, nil
}

// Gets reports whether the request is a GET or HEAD of just that path.
func (m *Match) Gets(p OwnPath) bool {
	return (m.Method == http.MethodGet || m.Method == http.MethodHead) && m.path.equals(p.segments)
}
