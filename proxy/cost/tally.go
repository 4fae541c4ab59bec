package cost

import "math/bits"

// tally holds the last value of each term while a scanner follows the paths through a body.
type tally struct {
	paths []path
	terms [maxPaths]amount
	// replacing has the paths whose next number starts a new sum.
	replacing pathSet
}

// all yields the bit and the path of each member.
func (t *tally) all(set pathSet) func(yield func(pathSet, *path) bool) {
	return func(yield func(pathSet, *path) bool) {
		for rest := set; rest != 0; rest &= rest - 1 {
			if !yield(rest&-rest, &t.paths[bits.TrailingZeros64(uint64(rest))]) {
				return
			}
		}
	}
}

func (t *tally) everyPath() pathSet { return 1<<len(t.paths) - 1 }

// throughField returns those of the paths that go on through an object's field.
func (t *tally) throughField(set pathSet, depth int, name []byte) (through pathSet) {
	for bit, p := range t.all(set) {
		if p.takesField(depth, name) {
			through |= bit
		}
	}
	return through
}

// throughElement returns those of the paths that go on through an array's element.
func (t *tally) throughElement(set pathSet, depth, index int) (through pathSet) {
	for bit, p := range t.all(set) {
		if p.takesElement(depth, index) {
			through |= bit
		}
	}
	return through
}

// beginValue notes that the paths have reached a value at this depth.
func (t *tally) beginValue(set pathSet, depth int) {
	for bit, p := range t.all(set) {
		if p.sumDepth == depth {
			t.replacing |= bit
		}
	}
}

// record takes a number, or something unreadable, for those of the paths that end at this depth.
func (t *tally) record(set pathSet, depth int, value amount) {
	for bit, p := range t.all(set) {
		if depth < len(p.steps) {
			continue
		}
		if t.replacing&bit != 0 {
			t.replacing &^= bit
			t.terms[p.term] = amount{}
		}
		t.terms[p.term] = t.terms[p.term].plus(value)
	}
}

// total counts a missing term as zero, because APIs leave out counts that are. It is missing if all are.
func (t *tally) total() (total amount) {
	for _, term := range t.terms[:t.paths[len(t.paths)-1].term+1] {
		total = total.plus(term)
	}
	return total
}
