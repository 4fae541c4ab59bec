package keysfile

import (
	"time"

	"sluice/internal/config/yamldoc"
	"sluice/internal/customers"
)

// contents are a keys file's entries, gathered into a record for each id.
type contents struct {
	entries
	path      string
	ids       []string // in the order in which the file first names them
	customers map[string]*customer
}

// A customer is a record, and the entries that it comes from.
type customer struct {
	customers.Record
	entry int   // its index among the customers, or -1
	keys  []int // for each of the record's keys, its index among the keys
}

// gather checks the entries against each other and the plans. It quotes nothing but misspelt plans.
func (f File) gather(r *yamldoc.Report, all entries) *contents {
	c := &contents{entries: all, path: f.Path, customers: make(map[string]*customer, len(all.keyEntries))}
	for i := range all.customerEntries {
		c.addCustomer(r, i, f.Plans)
	}
	lines := make(map[customers.Hash]int32, len(all.keyEntries))
	for i := range all.keyEntries {
		c.addKey(r, i, f.Plans, lines)
	}
	for _, id := range c.ids {
		c.settlePlan(r, c.customers[id], f.Plans)
	}
	return c
}

// position returns where an entry of a list stands.
func (c *contents) position(list string, e entry) value {
	return value{Key: list, File: c.path, Line: int(e.line), Invalid: e.invalid}
}

// planIn returns the plan that an entry names, if any.
func (c *contents) planIn(e entry) value {
	if e.planLine == 0 {
		return value{}
	}
	return value{Key: "plan", Text: e.plan, File: c.path, Line: int(e.planLine), Invalid: e.planInvalid}
}

// planOf returns the plan in a customer's own entry, if that has one.
func (c *contents) planOf(own *customer) value {
	if own.entry < 0 {
		return value{}
	}
	return c.planIn(c.customerEntries[own.entry].entry)
}

func (c *contents) customer(id string) *customer {
	own := c.customers[id]
	if own == nil {
		own = &customer{Record: customers.Record{ID: id}, entry: -1}
		c.customers[id], c.ids = own, append(c.ids, id)
	}
	return own
}

func (c *contents) addCustomer(r *yamldoc.Report, i int, plans customers.Plans) {
	e := &c.customerEntries[i]
	own, at := c.customer(e.id), c.position(customersList, e.entry)
	if own.entry >= 0 {
		r.Errorf(at, "this customer is also on line %d: join the two", c.customerEntries[own.entry].line)
		return
	}
	if plan := c.planIn(e.entry); plan.Given() {
		plans.Check(r, at, plan)
	}
	own.entry, own.Plan, own.PeriodStart, own.Suspended, own.Limits = i, e.plan, e.periodStart, e.suspended, e.sizes
}

func (c *contents) addKey(r *yamldoc.Report, i int, plans customers.Plans, lines map[customers.Hash]int32) {
	e := &c.keyEntries[i]
	own, at, plan, key := c.customer(e.id), c.position(keysList, e.entry), c.planIn(e.entry), e.key
	key.Plan = e.plan
	switch named := c.planOf(own); {
	case !named.Given():
		plans.Check(r, at, plan)
	case plan.Given() && plan.Text != named.Text && named.Usable():
		r.Errorf(plan, "differs from the customer's plan on line %d: remove one of the two", named.Line)
	default:
		key.Plan = named.Text
	}
	if line, repeated := lines[key.SHA256]; repeated && e.hashed {
		r.Errorf(at, "this key is also on line %d: remove one of the two", line)
	} else if e.hashed {
		lines[key.SHA256] = e.line
	}
	own.Keys, own.keys = append(own.Keys, key), append(own.keys, i)
}

// settlePlan gives a customer the plan of its key that lasts longest. Only keys with another keep their own.
func (c *contents) settlePlan(r *yamldoc.Report, own *customer, plans customers.Plans) {
	if len(own.Keys) == 0 {
		if !c.planOf(own).Given() {
			plans.Check(r, c.position(customersList, c.customerEntries[own.entry].entry), value{})
		}
		return
	}
	longest := 0
	for i, key := range own.Keys {
		if !outlasts(own.Keys[longest].Expires, key.Expires) {
			longest = i
		}
	}
	own.Plan = own.Keys[longest].Plan
	for i, key := range own.Keys {
		if key.Plan == own.Plan {
			own.Keys[i].Plan = ""
		} else if key.Expires.IsZero() || key.Expires.After(time.Now()) {
			r.Warnf(c.planIn(c.keyEntries[own.keys[i]].entry),
				`this id has another plan on line %d, which its usage is shown by: give it one, with "sluice customers set ID --plan PLAN"`,
				c.keyEntries[own.keys[longest]].line)
		}
	}
}

// outlasts compares two expiries, of which zero means never.
func outlasts(a, b time.Time) bool { return !b.IsZero() && (a.IsZero() || a.After(b)) }

// record returns a copy of a customer's record, or nil.
func (c *contents) record(id string) *customers.Record {
	if own := c.customers[id]; own != nil {
		return own.Clone()
	}
	return nil
}

// index is for contents without errors.
func (c *contents) index() *customers.Index {
	x := customers.NewIndexFor(len(c.ids))
	for _, id := range c.ids {
		x.Add(&c.customers[id].Record)
	}
	x.SetReady()
	return x
}

// A sizing is a customer's own sizes, with what is needed to check them against any config's limits.
type sizing struct {
	plan  string
	sizes customers.Sizes
	at    []value
}

func (c *contents) sizings() (all []sizing) {
	for _, e := range c.customerEntries {
		if len(e.sizes) > 0 {
			all = append(all, sizing{c.customers[e.id].Plan, e.sizes, e.sizesAt})
		}
	}
	return all
}

func checkSizings(r *yamldoc.Report, all []sizing, plans customers.Plans) {
	for _, s := range all {
		plans.CheckSizes(r, s.plan, s.sizes, func(i int) value { return s.at[i] })
	}
}
