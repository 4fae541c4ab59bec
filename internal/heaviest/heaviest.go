// Package heaviest finds the names, such as networks or User-Agents, that account
// for the most requests or backend time, in fixed memory however many names there are.
package heaviest

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
)

// MaxName is how many bytes of a name count. Names that differ only after that are one.
const MaxName = 256

// An Item is a name and its load. The figures are never too high.
type Item struct {
	Name     string
	Requests int64
	Time     time.Duration
	// Estimated means that the figures may lack requests from before the name stood out.
	Estimated bool
}

// An Order is a measure of load.
type Order int

// Items can be ranked by the number of their requests, or by the time that those took.
const (
	ByRequests Order = iota
	ByTime
)

// Of returns an item's load in this measure.
func (o Order) Of(item Item) int64 {
	if o == ByTime {
		return int64(item.Time)
	}
	return item.Requests
}

// Compare puts the heavier item first.
func (o Order) Compare(a, b Item) int {
	return cmp.Or(cmp.Compare(o.Of(b), o.Of(a)), cmp.Compare(b.Requests, a.Requests), strings.Compare(a.Name, b.Name))
}

// A Summary counts the load of names. It is not safe for concurrent use.
type Summary struct {
	tables [2]table // by Order
}

// New returns a Summary with room for about size names in each Order. A name is
// kept if it has well over 1/size of the load, and its figure is then too low by at
// most about that share. Each place takes 130 bytes, and two copies of its name.
func New(size int) *Summary {
	return &Summary{tables: [2]table{newTable(size), newTable(size)}}
}

// Add counts one request, which took the backend so long. It copies what it keeps of name.
func (s *Summary) Add(name string, took time.Duration) {
	name = name[:min(len(name), MaxName)]
	hash := xxhash.Sum64String(name)
	took = max(0, took)
	s.tables[ByRequests].add(hash, name, 1, took)
	s.tables[ByTime].add(hash, name, int64(took), took)
}

// Top returns up to n of the heaviest items, the heaviest first. It leaves out
// those too light to be told from the names that were dropped. It reads the whole Summary.
func (s *Summary) Top(n int, order Order) []Item {
	var top []Item
	for hash, c := range s.tables[order].all {
		item := s.figures(hash)
		if order.Of(item) <= c.inherited || len(top) >= n && (n == 0 || order.Of(item) < order.Of(top[n-1])) {
			continue
		}
		item.Name = string(c.name)
		i, _ := slices.BinarySearchFunc(top, item, order.Compare)
		top = slices.Insert(top, i, item)
		top = top[:min(n, len(top))]
	}
	return top
}

// figures returns the best that the tables know of a name. Either may have held it for longer.
func (s *Summary) figures(hash uint64) Item {
	item := Item{Estimated: true}
	for order, t := range s.tables {
		if c := t.find(hash); c != nil {
			item.Requests, item.Time = max(item.Requests, c.requests), max(item.Time, c.time)
			item.Estimated = item.Estimated && (c.inherited > 0 || Order(order) == ByTime)
		}
	}
	return item
}
