package customers

// Imported counts the customers of an import by what became of them.
type Imported struct{ Added, Changed, Unchanged, Deleted int }

// A Write is a customer's new encoded record, which is "" for a deletion.
type Write struct{ ID, Line string }

// PlanImport returns the writes that bring the imported records into a store which
// holds the stored ones. It refuses to give one key to two customers.
func PlanImport(stored, imported *Index, replace bool) (writes []Write, n Imported, _ error) {
	for id, line := range imported.Lines() {
		switch stored.Line(id) {
		case line:
			n.Unchanged++
			continue
		case "":
			n.Added++
		default:
			n.Changed++
		}
		writes = append(writes, Write{id, line})
	}
	for id, line := range stored.Lines() {
		switch {
		case imported.Line(id) != "":
		case replace:
			writes, n.Deleted = append(writes, Write{ID: id}), n.Deleted+1
		default:
			if other := imported.holderOfAny(line); other != "" {
				return nil, Imported{}, Errorf(ErrConflict, "a key of %q already belongs to %q: revoke it there first", other, id)
			}
		}
	}
	return writes, n, nil
}

// holderOfAny returns the id of a customer who has one of an encoded record's keys, or "".
func (x *Index) holderOfAny(line string) string {
	_, keysAt := decodeCustomer(line)
	for _, field := range keyFields(line, keysAt) {
		hash, _ := ParseHash(field[:hashDigits]) // an index holds no key with an unreadable hash
		if id := x.Holder(hash); id != "" {
			return id
		}
	}
	return ""
}
