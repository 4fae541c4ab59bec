package keysfile

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"sluice/internal/config/files"
	"sluice/internal/config/yamldoc"
	"sluice/internal/customers"
)

// Load reads all customers. No file means none, but an empty one is an error.
func (f File) Load(context.Context) (*customers.Index, error) {
	snapshot := files.Read(f.Path, MaxFileSize)
	if errors.Is(snapshot.Err, fs.ErrNotExist) {
		return new(contents).index(), nil
	} else if snapshot.Err != nil {
		return nil, cannotRead(f.Path, snapshot.Err)
	}
	r, parsed := new(yamldoc.Report), f.Parse(snapshot, nil)
	parsed.Report(r, f.Plans)
	return parsed.Index, r.Err()
}

// Get returns a customer's record, or nil.
func (f File) Get(ctx context.Context, id string) (*customers.Record, error) {
	index, err := f.Load(ctx)
	if err != nil {
		return nil, err
	}
	return index.Record(id)
}

// Update refuses a file with errors, where the change would never come into force.
func (f File) Update(_ context.Context, id string, change customers.Change) error {
	_, err := f.edit([]string{id}, version{}, func(d *document) (c changes, _ error) {
		err := c.add(d, id, change)
		return c, cmp.Or(err, d.errors())
	})
	return err
}

// add notes a change's result, unless that leaves the record as it is.
func (c *changes) add(d *document, id string, change customers.Change) error {
	record, err := change(c.after(d, id))
	if err == nil && !record.Equal(c.after(d, id)) {
		c.set(id, record)
	}
	return err
}

// RevokeKeys is not stopped by a wrong plan, hash or date in the file. A customer
// of whom the file holds nothing but keys is gone afterwards.
func (f File) RevokeKeys(_ context.Context, id string) (done customers.Revocation, _ error) {
	after, err := f.edit([]string{id}, version{}, func(d *document) (c changes, _ error) {
		if own := d.customers[id]; own != nil && len(own.Keys) > 0 {
			done.Removed = len(own.Keys)
			if c.set(id, nil); own.entry >= 0 {
				c.records[id] = own.Clone()
				c.records[id].Keys = nil
			}
		}
		return c, nil
	})
	if err != nil {
		return customers.Revocation{}, err
	}
	done.Errors = after.errors
	return done, nil
}

// Import changes the file in one step.
func (f File) Import(ctx context.Context, from *customers.Index, replace bool) (counts customers.Imported, err error) {
	_, err = f.edit(nil, version{}, func(*document) (c changes, _ error) {
		// Unlike the document, this needs the file's variables, without which keys cannot be compared.
		stored, err := f.Load(ctx)
		if err != nil {
			return c, err
		}
		var writes []customers.Write
		writes, counts, err = customers.PlanImport(stored, from, replace)
		for _, w := range writes {
			record, decodeErr := customers.Decode(w.Line)
			err = cmp.Or(err, decodeErr)
			c.set(w.ID, record)
		}
		return c, err
	})
	return counts, err
}

// ListKeys returns the keys in the file's order.
func (f File) ListKeys(context.Context) ([]customers.ListedKey, error) {
	text, _, err := readKeysFile(f.Path)
	if err != nil || files.Stat(f.Path) == nil { // no file means no keys, but an empty one is an error
		return nil, err
	}
	r := new(yamldoc.Report)
	c, _ := f.read(r, text, nil)
	keys := make([]customers.ListedKey, len(c.keyEntries))
	for i, e := range c.keyEntries {
		keys[i] = customers.ListedKey{ID: e.id, Plan: cmp.Or(e.plan, c.customers[e.id].Plan), Expires: e.expires}
	}
	return keys, r.Err()
}
