package route

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"sluice/proxy/request"
)

// An Index finds routes by host, then path segment, then query parameter, so
// a search costs the same however many routes there are.
type Index struct {
	hosts         map[string]*node // "*.example.com" is under ".example.com"
	longestSuffix int              // of the wildcard hosts
	anyHost       *node
}

// A node stands for one path under one host.
type node struct {
	children map[string]*node // by folded segment
	star     *node            // the child for a * segment
	isStar   bool             // it is its parent's star
	routes   []*entry         // those without a query; they differ in method
	byQuery  map[string][]*entry
}

// NewIndex prepares the routes, which must not be changed afterwards.
func NewIndex(routes []Route) (*Index, error) {
	entries, problems := prepareRoutes(routes)
	var faults []error
	for _, p := range problems {
		faults = append(faults, fmt.Errorf("route %d: %s: %s", p.Route+1, p.Setting, p.Text))
	}
	return indexEntries(entries), errors.Join(faults...)
}

func indexEntries(routes []*entry) *Index {
	x := &Index{anyHost: &node{}}
	for rank, r := range slices.SortedFunc(slices.Values(routes), bySpecificity) {
		r.rank = rank
		n := x.anyHost
		if r.host != "" {
			name, wildcard := strings.CutPrefix(r.host, "*")
			if wildcard {
				x.longestSuffix = max(x.longestSuffix, len(name))
			}
			n = nodeAt(&x.hosts, name)
		}
		n.insert(r)
	}
	return x
}

func nodeAt(nodes *map[string]*node, name string) *node {
	if *nodes == nil {
		*nodes = map[string]*node{}
	}
	if (*nodes)[name] == nil {
		(*nodes)[name] = &node{}
	}
	return (*nodes)[name]
}

func (n *node) insert(r *entry) {
	for _, s := range r.segments {
		if !s.isStar() {
			n = nodeAt(&n.children, s.folded)
			continue
		}
		if n.star == nil {
			n.star = &node{isStar: true}
		}
		n = n.star
	}
	if r.Query == "" {
		n.routes = append(n.routes, r)
		return
	}
	if n.byQuery == nil {
		n.byQuery = map[string][]*entry{}
	}
	name := request.LooseName(r.Query)
	n.byQuery[name] = append(n.byQuery[name], r)
}
