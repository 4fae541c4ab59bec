package customers

import (
	"bytes"
	"slices"
	"time"

	"sluice/internal/config/yamldoc"
)

// AddKey gives a key to a customer who exists.
func AddKey(key Key) Change {
	return func(r *Record) (*Record, error) {
		if r == nil {
			return nil, ErrNoCustomer
		}
		r.Keys = append(r.Keys, key)
		return r, nil
	}
}

// AddKeyOnPlan is AddKey for "sluice keys add", which also makes the customer. The
// plan may be "" for one who exists. It must not be another than that customer's,
// since a second key is no sign that the first should change its plan.
func AddKeyOnPlan(plans Plans, id, plan string, key Key) Change {
	return func(old *Record) (*Record, error) {
		r := new(yamldoc.Report)
		if !yamldoc.ValidName(id) {
			r.Errorf(yamldoc.Value{}, "%q cannot be an id: use 1 to %d printable characters", id, yamldoc.MaxName)
		}
		if old == nil || plan != "" {
			plans.Check(r, yamldoc.Value{}, optional("--plan", plan))
		}
		switch {
		case r.ErrorCount() > 0:
			return nil, invalid(r)
		case old == nil:
			old = &Record{ID: id, Plan: plan}
		case plan != "" && plan != old.Plan:
			return nil, Errorf(ErrConflict, "%[1]q is on the plan %[2]q, and a customer has one plan: leave out --plan, or first change it with: sluice customers set %[1]q --plan %[3]q",
				id, old.Plan, plan)
		}
		return AddKey(key)(old)
	}
}

// RevokeKey removes the key with a ref.
func RevokeKey(ref string) Change {
	return func(r *Record) (*Record, error) {
		if r == nil {
			return nil, ErrNoCustomer
		}
		i := slices.IndexFunc(r.Keys, func(key Key) bool { return key.Ref() == ref })
		if i < 0 {
			return nil, Errorf(ErrNotFound, "the customer has no key with that ref")
		}
		r.Keys = slices.Delete(r.Keys, i, i+1)
		return r, nil
	}
}

// Delete removes a customer and its keys.
func Delete(r *Record) (*Record, error) {
	if r == nil {
		return nil, ErrNoCustomer
	}
	return nil, nil
}

// ParseKeyRequest reads the JSON of a request for a key, which may be empty.
func ParseKeyRequest(data []byte) (expires time.Time, err error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return time.Time{}, nil
	}
	r := new(yamldoc.Report)
	if v := readObject(r, yamldoc.Value{}, data, "expires").value("expires"); v.Usable() {
		if expires, err = ParseNewExpiry(v.Text); err != nil {
			r.Errorf(v, "%v", err)
		}
	}
	return expires, invalid(r)
}
