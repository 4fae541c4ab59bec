package heaviest

import (
	"math"
	"slices"
	"time"
)

// groupSize is how many counters a name can choose from. Their hashes fill one cache line.
const groupSize = 8

// A table runs the weighted Space-Saving algorithm (Metwally, Agrawal and El Abbadi,
// 2005) in many small groups, of which a name's hash picks one. That needs no heap
// and no map, so a request costs the same few steps whether its name is new or not.
type table []group

// In a group, a new name replaces the lightest and takes over its weight. So a
// name that has more than 1/groupSize of the group's weight is always in it.
type group struct {
	hashes   [groupSize]uint64
	weights  [groupSize]int64 // 0 marks a free counter
	counters [groupSize]counter
}

// A counter holds a name's load since it last entered its group.
type counter struct {
	name     []byte // reused by the next name
	requests int64
	time     time.Duration
	// inherited is the weight of the name that it replaced, and the most that it can have had before.
	inherited int64
}

func newTable(size int) table { return make(table, max(1, size/groupSize)) }

func (t table) group(hash uint64) *group { return &t[(hash>>32)*uint64(len(t))>>32] }

func (t table) add(hash uint64, name string, weight int64, took time.Duration) {
	g := t.group(hash)
	i := g.index(hash)
	if i < 0 {
		if weight == 0 {
			return
		}
		i = g.lightest()
		g.hashes[i] = hash
		g.counters[i] = counter{name: append(g.counters[i].name[:0], name...), inherited: g.weights[i]}
	}
	c := &g.counters[i]
	g.weights[i] += min(weight, math.MaxInt64-g.weights[i])
	c.time += min(took, math.MaxInt64-c.time)
	c.requests++
}

// find returns the counter of a name, or nil.
func (t table) find(hash uint64) *counter {
	g := t.group(hash)
	if i := g.index(hash); i >= 0 {
		return &g.counters[i]
	}
	return nil
}

// all yields the counters in use, each with its name's hash.
func (t table) all(yield func(uint64, *counter) bool) {
	for i := range t {
		g := &t[i]
		for j := range groupSize {
			if g.weights[j] > 0 && !yield(g.hashes[j], &g.counters[j]) {
				return
			}
		}
	}
}

func (g *group) index(hash uint64) int {
	for i := range groupSize {
		if g.hashes[i] == hash && g.weights[i] > 0 {
			return i
		}
	}
	return -1
}

func (g *group) lightest() int {
	w := &g.weights
	// min has no branches to mispredict, which a search for the index would.
	return slices.Index(w[:], min(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7]))
}
