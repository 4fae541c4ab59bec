package keysfile

import (
	"time"

	"sluice/internal/config/yamldoc"
	"sluice/internal/customers"
)

// contents are a keys file's entries, gathered into a record for each id.
type contents struct {
	fileSettings
	ids       []string // in the order in which the file first names them
	customers map[string]*customer
}

// A customer is a record, and the entries that it comes from.
type customer struct {
	customers.Record
	entry int   // its index among the customers, or -1
	keys  []int // for each of the record's keys, its index among the keys
}

// gather quotes nothing from the file but misspelt plans, since a key may have been typed
// in any other place. An entry with errors is kept, so that it can still be removed.
func gather(r *yamldoc.Report, s fileSettings, plans customers.Plans) *contents {
	c := &contents{fileSettings: s, customers: make(map[string]*customer, len(s.Keys))}
	for i := range s.Customers {
		c.addCustomer(r, i, plans)
	}
	lines := make(map[customers.Hash]int, len(s.Keys))
	for i := range s.Keys {
		c.addKey(r, i, plans, lines)
	}
	for _, id := range c.ids {
		c.settlePlan(r, c.customers[id], plans)
	}
	return c
}

func (c *contents) customer(r *yamldoc.Report, entry, id value) *customer {
	if r.Require(entry, id, "id: acme") {
		customers.ReadID(r, id)
	}
	if c.customers[id.Text] == nil {
		c.customers[id.Text], c.ids = &customer{Record: customers.Record{ID: id.Text}, entry: -1}, append(c.ids, id.Text)
	}
	return c.customers[id.Text]
}

func (c *contents) addCustomer(r *yamldoc.Report, i int, plans customers.Plans) {
	s := &c.Customers[i]
	own := c.customer(r, s.At, s.ID)
	if own.entry >= 0 {
		r.Errorf(s.At, "this customer is also on line %d: join the two", c.Customers[own.entry].At.Line)
		return
	}
	if s.Plan.Given() {
		plans.Check(r, s.At, s.Plan)
	}
	own.entry, own.Plan = i, s.Plan.Text
	own.PeriodStart, own.Suspended = customers.ReadPeriodStart(r, s.PeriodStart), customers.ReadSuspended(r, s.Suspended)
	for _, size := range s.Limits {
		own.Limits = append(own.Limits, customers.Size{
			Name: size.Name.Text, Rate: r.NonEmpty(size.Rate), MaxWait: r.NonEmpty(size.MaxWait),
			Burst: customers.ReadNumber(r, size.Burst), Initial: customers.ReadNumber(r, size.Initial), Max: customers.ReadNumber(r, size.Max),
		})
	}
}

func (c *contents) addKey(r *yamldoc.Report, i int, plans customers.Plans, lines map[customers.Hash]int) {
	s := &c.Keys[i]
	own := c.customer(r, s.At, s.ID)
	key := customers.Key{Plan: s.Plan.Text}
	switch named := c.planOf(own); {
	case !named.Given():
		plans.Check(r, s.At, s.Plan)
	case s.Plan.Given() && s.Plan.Text != named.Text && named.Usable():
		r.Errorf(s.Plan, "differs from the customer's plan on line %d: remove one of the two", named.Line)
	default:
		key.Plan = named.Text
	}
	key.Expires = customers.ReadExpiry(r, s.Expires)
	var ok bool
	if key.SHA256, ok = customers.ReadHash(r, s.At, s.Key, s.SHA256); ok {
		if line, repeated := lines[key.SHA256]; repeated {
			r.Errorf(s.At, "this key is also on line %d: remove one of the two", line)
		} else {
			lines[key.SHA256] = s.At.Line
		}
	}
	own.Keys, own.keys = append(own.Keys, key), append(own.keys, i)
}

// planOf returns the plan in a customer's own entry, if that has one.
func (c *contents) planOf(own *customer) value {
	if own.entry < 0 {
		return value{}
	}
	return c.Customers[own.entry].Plan
}

// settlePlan gives a customer the plan of its key that lasts longest. Only keys with another keep their own.
func (c *contents) settlePlan(r *yamldoc.Report, own *customer, plans customers.Plans) {
	if len(own.Keys) == 0 {
		if s := c.Customers[own.entry]; !s.Plan.Given() {
			plans.Check(r, s.At, s.Plan)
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
			r.Warnf(c.Keys[own.keys[i]].Plan, `this id has another plan on line %d, which its usage is shown by: give it one, with "sluice customers set ID --plan PLAN"`,
				c.Keys[own.keys[longest]].At.Line)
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
	x := customers.NewIndex()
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
	at    []sizeSettings
}

func (c *contents) sizings() (all []sizing) {
	for _, id := range c.ids {
		if own := c.customers[id]; len(own.Limits) > 0 {
			all = append(all, sizing{own.Plan, own.Limits, c.Customers[own.entry].Limits})
		}
	}
	return all
}

func checkSizings(r *yamldoc.Report, all []sizing, plans customers.Plans) {
	for _, s := range all {
		plans.CheckSizes(r, s.plan, s.sizes, func(i int) value { return s.at[i].At })
	}
}
