package keysfile

import (
	"slices"

	"sluice/internal/config/yamldoc"
	"sluice/internal/customers"
)

// entries are the items of a file's two lists, each checked on its own. They do not
// depend on the config, and are small enough to be kept from one reload to the next.
type entries struct {
	keyEntries      []keyEntry
	customerEntries []customerEntry
}

// An entry is what the items of both lists have.
type entry struct {
	id, plan             string
	line, planLine       int32 // planLine is 0 if the entry names no plan
	invalid, planInvalid bool  // as in yamldoc.Value
}

type keyEntry struct {
	entry
	key     customers.Key // without its plan
	hashed  bool          // the key has its hash
	expires string        // as it was written
}

type customerEntry struct {
	entry
	periodStart, suspended string
	sizes                  customers.Sizes
	sizesAt                []value
}

// readEntries also reports whether the document has the form of a keys file. It quotes
// nothing, since a key may have been typed in any place. An entry with errors is kept,
// so that it can still be removed.
func readEntries(r *yamldoc.Report, doc yamldoc.Document, mayBeUnset []string) (all entries, ok bool) {
	root := section(yamldoc.Walk[fileSettings](r, doc, yamldoc.Options{Example: "keys: []", Secret: true, MayBeUnset: mayBeUnset}))
	if ok = root[keysList] != nil || root[customersList] != nil; root != nil && !ok {
		r.Errorf(value{File: doc.File}, "there is no list of keys: start with keys: []")
	}
	all.keyEntries = readList(root, keysList, func(s section) keyEntry { return readKey(r, s) })
	all.customerEntries = readList(root, customersList, func(s section) customerEntry { return readCustomer(r, s) })
	return all, ok
}

func readEntry(r *yamldoc.Report, s section) entry {
	at, id, plan := s.at(), s.get("id"), s.get("plan")
	if r.Require(at, id, "id: acme") {
		customers.ReadID(r, id)
	}
	return entry{id.Text, plan.Text, int32(at.Line), int32(plan.Line), at.Invalid, plan.Invalid}
}

func readKey(r *yamldoc.Report, s section) keyEntry {
	expires := s.get("expires")
	e := keyEntry{entry: readEntry(r, s), key: customers.Key{Expires: customers.ReadExpiry(r, expires)}, expires: expires.Text}
	e.key.SHA256, e.hashed = customers.ReadHash(r, s.at(), s.get("key"), s.get("sha256"))
	return e
}

func readCustomer(r *yamldoc.Report, s section) customerEntry {
	return customerEntry{
		entry:       readEntry(r, s),
		periodStart: customers.ReadPeriodStart(r, s.get("period_start")),
		suspended:   customers.ReadSuspended(r, s.get("suspended")),
		sizes:       readList(s, "limits", func(size section) customers.Size { return customers.ReadSize(r, size.get) }),
		sizesAt:     readList(s, "limits", section.at),
	}
}

// add appends the entries of a piece whose line numbers are too low by the offset.
func (all *entries) add(piece entries, offset int) {
	for _, e := range piece.keyEntries {
		e.moveDown(offset)
		all.keyEntries = append(all.keyEntries, e)
	}
	for _, e := range piece.customerEntries {
		e.moveDown(offset)
		e.sizesAt = slices.Clone(e.sizesAt)
		for i := range e.sizesAt {
			e.sizesAt[i].Line += offset
		}
		all.customerEntries = append(all.customerEntries, e)
	}
}

func (e *entry) moveDown(lines int) {
	if e.line += int32(lines); e.planLine > 0 {
		e.planLine += int32(lines)
	}
}

// anyEntry reports whether an item of either list passes the test.
func (all *entries) anyEntry(test func(entry) bool) bool {
	return slices.ContainsFunc(all.keyEntries, func(e keyEntry) bool { return test(e.entry) }) ||
		slices.ContainsFunc(all.customerEntries, func(e customerEntry) bool { return test(e.entry) })
}
