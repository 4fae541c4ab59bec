package customers

import (
	"iter"
	"slices"
	"strings"
)

// Record returns a customer's record, or nil.
func (x *Index) Record(id string) (*Record, error) { return Decode(x.Line(id)) }

// Lines yields each customer's id and encoded record, in the order in which they were
// first added. It takes the lock for a few at a time, so that no request waits for it.
func (x *Index) Lines() iter.Seq2[string, string] {
	return func(yield func(id, line string) bool) {
		batch := make([]string, 0, 1024)
		for next := 0; ; {
			x.mu.RLock()
			for batch = batch[:0]; next < x.lines.len() && len(batch) < cap(batch); next++ {
				batch = append(batch, x.lines.get(Slot(next)))
			}
			x.mu.RUnlock()
			if len(batch) == 0 {
				return
			}
			for _, line := range batch {
				if !isDeleted(line) && !yield(idOf(line), line) {
					return
				}
			}
		}
	}
}

// Sorted yields the records whose ids contain a text, in any letter case, in the order of their ids.
func (x *Index) Sorted(search string) iter.Seq2[*Record, error] {
	return func(yield func(*Record, error) bool) {
		var found []string
		for _, line := range x.matching(search) {
			found = append(found, line)
		}
		slices.Sort(found) // a line starts with its id and a tab, which sorts before all printable text
		for _, line := range found {
			if !yield(Decode(line)) {
				return
			}
		}
	}
}

func (x *Index) matching(search string) iter.Seq2[string, string] {
	search = strings.ToLower(search)
	return func(yield func(id, line string) bool) {
		for id, line := range x.Lines() {
			if (search == "" || strings.Contains(strings.ToLower(id), search)) && !yield(id, line) {
				return
			}
		}
	}
}

// A Page is a part of what Sorted yields.
type Page struct {
	Records []*Record
	Total   int  // of all pages
	More    bool // a page follows
}

// Page returns the first size records with ids after the given one. It reads
// every id once, and sorts no more than two pages at a time.
func (x *Index) Page(search, after string, size int) (page Page, _ error) {
	var first []string
	var cutoff string // once set, no line from here on is among the first
	trim := func() {
		if slices.Sort(first); len(first) > size {
			first, cutoff, page.More = first[:size], first[size], true
		}
	}
	for id, line := range x.matching(search) {
		if page.Total++; id > after && (cutoff == "" || line < cutoff) {
			if first = append(first, line); len(first) > 2*size {
				trim()
			}
		}
	}
	trim()
	for _, line := range first {
		record, err := Decode(line)
		if err != nil {
			return Page{}, err
		}
		page.Records = append(page.Records, record)
	}
	return page, nil
}
