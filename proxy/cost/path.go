package cost

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	maxPaths    = 32 // each takes up to two bits of a pathSet
	maxSteps    = 12
	maxNameSize = 64
)

// pathSet has a bit for each path of a jsonSource.
type pathSet uint64

// step leads from an object or array to some of its values.
type step struct {
	name string // of an object's field
	// index is that of an array's element, or everyElement or noElement.
	index int
}

const (
	everyElement = -1
	noElement    = -2
)

// path leads from a JSON document to numbers.
type path struct {
	steps []step
	// term is the index of the term whose value the path gives.
	term int
	// sumDepth is the depth of the value whose numbers are summed. Each time the scanner meets such
	// a value, its sum replaces the term's earlier one.
	sumDepth int
}

// parsePath reads names joined by dots, where a number also picks an array's element and # all of them.
func parsePath(text string) (path, error) {
	var p path
	for name := range strings.SplitSeq(text, ".") {
		if name == "" || len(name) > maxNameSize || strings.ContainsAny(name, `[]{}()*?,\" `) || text[0] == '$' && name == "$" {
			return p, fmt.Errorf("needs a path of names of up to %d bytes joined by dots, as in json:usage.total_tokens or json:items.#.cost", maxNameSize)
		}
		s := step{name, noElement}
		if index, err := strconv.ParseUint(name, 10, 31); err == nil {
			s.index = int(index)
		} else if name == "#" {
			s = step{index: everyElement}
		}
		p.steps = append(p.steps, s)
	}
	if len(p.steps) > maxSteps {
		return p, fmt.Errorf("has a path of more than %d names", maxSteps)
	}
	if p.sumDepth = slices.Index(p.steps, step{index: everyElement}); p.sumDepth < 0 {
		p.sumDepth = len(p.steps)
	}
	return p, nil
}

// inStreamedArray returns the path for a body that is an array of documents, which is how Gemini
// streams. It reports false for a path that itself starts at an array.
func (p path) inStreamedArray() (path, bool) {
	steps := append([]step{{index: everyElement}}, p.steps...)
	return path{steps, p.term, p.sumDepth + 1}, p.steps[0].index == noElement
}

// takesField reports whether the path goes on through a field of an object at this depth.
func (p *path) takesField(depth int, name []byte) bool {
	return depth < len(p.steps) && p.steps[depth].index != everyElement && p.steps[depth].name == string(name)
}

// takesElement reports whether the path goes on through an element of an array at this depth.
// A path that ends at an array takes all its elements.
func (p *path) takesElement(depth, index int) bool {
	return depth >= len(p.steps) || p.steps[depth].index == everyElement || p.steps[depth].index == index
}
