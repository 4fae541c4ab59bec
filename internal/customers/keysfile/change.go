package keysfile

import (
	"cmp"
	"errors"
	"slices"

	"go.yaml.in/yaml/v3"

	"sluice/internal/customers"
)

// changes are the new records of some customers, with nil for one that is deleted.
type changes struct {
	ids     []string
	records map[string]*customers.Record
}

func (c *changes) set(id string, r *customers.Record) {
	if c.records == nil {
		c.records = map[string]*customers.Record{}
	}
	if _, known := c.records[id]; !known {
		c.ids = append(c.ids, id)
	}
	c.records[id] = r
}

// after returns a copy of a customer's record as the changes leave it, or nil.
func (c *changes) after(d *document, id string) *customers.Record {
	switch r, changed := c.records[id]; {
	case !changed:
		return d.record(id)
	case r != nil:
		return r.Clone()
	}
	return nil
}

// apply edits a document, and returns its new text and what that reads back as.
func (f File) apply(d *document, c changes) (string, *document, error) {
	for _, id := range c.ids {
		old := cmp.Or(d.customers[id], &customer{entry: -1})
		if err := errors.Join(d.changeKeys(old, c.records[id]), d.changeEntry(old, c.records[id])); err != nil {
			return "", nil, err
		}
	}
	text := d.text()
	if err := f.checkSize(text); err != nil {
		return "", nil, err
	}
	after, err := f.open(text)
	if err != nil {
		return "", nil, f.cannotEdit()
	}
	for _, id := range slices.Concat(d.ids, after.ids, c.ids) {
		if !sameInFile(c.after(d, id), after.record(id)) {
			return "", nil, f.cannotEdit()
		}
	}
	return text, after, nil
}

func (f File) checkSize(text string) error {
	if len(text) > MaxFileSize {
		return customers.Errorf(customers.ErrConflict, "%s: the file would pass its limit of %d MiB: use api_keys.store: redis", f.Path, MaxFileSize>>20)
	}
	return nil
}

// sameInFile compares two records as far as a file tells them apart: there, each key
// names its plan, and the order of the keys is that of their entries.
func sameInFile(a, b *customers.Record) bool {
	for _, r := range []*customers.Record{a, b} {
		if r == nil || len(r.Keys) == 0 {
			continue
		}
		for i := range r.Keys {
			r.Keys[i].Plan = cmp.Or(r.Keys[i].Plan, r.Plan)
		}
		r.Plan = ""
		slices.SortStableFunc(r.Keys, func(a, b customers.Key) int { return slices.Compare(a.SHA256[:], b.SHA256[:]) })
	}
	return a.Equal(b)
}

// changeKeys removes, rewrites and adds a customer's entries among the keys.
func (d *document) changeKeys(old *customer, now *customers.Record) error {
	l, errs := d.lists[keysList], []error(nil)
	var wanted []customers.Key
	if now != nil {
		wanted = slices.Clone(now.Keys)
	}
	for i, was := range old.Keys {
		j := slices.IndexFunc(wanted, func(key customers.Key) bool { return key.SHA256 == was.SHA256 })
		if j < 0 {
			d.remove(l, old.keys[i])
			continue
		}
		errs = append(errs, d.changeKey(old, i, wanted[j], now))
		wanted = slices.Delete(wanted, j, j+1)
	}
	for _, key := range wanted {
		node := newEntry("id", now.ID)
		if !d.namesPlan(old, now) {
			setField(node, "plan", textNode(cmp.Or(key.Plan, now.Plan)))
		}
		setField(node, "sha256", textNode(key.SHA256.String()))
		setField(node, "expires", expiryNode(key.Expires))
		errs = append(errs, d.write(l, -1, node))
	}
	return errors.Join(errs...)
}

// changeKey rewrites a key's entry if its plan or its expiry is no longer right.
func (d *document) changeKey(old *customer, i int, key customers.Key, now *customers.Record) error {
	l, entry := d.lists[keysList], old.keys[i]
	plan, written := cmp.Or(key.Plan, now.Plan), d.planIn(d.keyEntries[entry].entry)
	planHolds := written.Text == plan || !written.Given() && d.namesPlan(old, now)
	expiryHolds := key.Expires.Equal(old.Keys[i].Expires)
	if planHolds && expiryHolds {
		return nil
	}
	node := forRewriting(l.nodes[entry])
	if !planHolds {
		setField(node, "plan", textNode(plan))
	}
	if !expiryHolds {
		setField(node, "expires", expiryNode(key.Expires))
	}
	return d.write(l, entry, node)
}

// namesPlan reports whether the customer's own entry is to name its plan. It
// does if it did, or if no key can, but never while keys have plans of their own.
func (d *document) namesPlan(old *customer, now *customers.Record) bool {
	return len(now.Keys) == 0 || d.planOf(old).Given() && !slices.ContainsFunc(now.Keys, func(key customers.Key) bool { return key.Plan != "" })
}

// changeEntry removes, rewrites or adds a customer's entry among the customers.
// It adds one only for what the keys' entries cannot hold.
func (d *document) changeEntry(old *customer, now *customers.Record) error {
	l := d.lists[customersList]
	if now == nil {
		if old.entry >= 0 {
			d.remove(l, old.entry)
		}
		return nil
	}
	node, changed := newEntry("id", now.ID), old.entry < 0 && len(now.Keys) == 0
	if old.entry >= 0 {
		node = forRewriting(l.nodes[old.entry])
	}
	plan := ""
	if d.namesPlan(old, now) {
		plan = now.Plan
	}
	for _, field := range []struct {
		name    string
		differs bool
		value   *yaml.Node
	}{
		{"plan", plan != d.planOf(old).Text, textNode(plan)},
		{"limits", now.Limits.String() != old.Limits.String(), sizesNode(now.Limits)},
		{"period_start", now.PeriodStart != old.PeriodStart, plainNode(now.PeriodStart)},
		{"suspended", now.Suspended != old.Suspended, textNode(now.Suspended)},
	} {
		if field.differs {
			setField(node, field.name, field.value)
			changed = true
		}
	}
	if !changed {
		return nil
	}
	return d.write(l, old.entry, node)
}
