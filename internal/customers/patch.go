package customers

import (
	"fmt"
	"slices"

	"sluice/internal/config/yamldoc"
)

// A Patch gives new values for some fields of a record. Nil leaves a field as it
// is, and an empty value removes it.
type Patch struct {
	Plan, PeriodStart, Suspended *string
	Limits                       *Sizes

	refs *[]string // the keys that the sender takes the customer to have
}

var recordFields = []string{"plan", "id", "limits", "period_start", "suspended", "keys"}

// ParsePatch reads the JSON of a request to change a customer. It may repeat the
// id and the keys, so that a record can be sent back as it was received.
func ParsePatch(id string, data []byte) (Patch, error) {
	r := new(yamldoc.Report)
	o := readObject(r, yamldoc.Value{}, data, recordFields...)
	if v := o.value("id"); v.Usable() && v.Text != id {
		r.Errorf(v, "differs from the id in the URL, and an id cannot be changed")
	}
	text := func(name string) *string {
		if !o.has(name) {
			return nil
		}
		return new(o.text(name).Text)
	}
	p := Patch{Plan: text("plan"), PeriodStart: text("period_start"), Suspended: text("suspended")}
	if o.has("limits") {
		p.Limits = new(o.sizes())
	}
	if !o.isNull("keys") {
		p.refs = new([]string)
		for _, key := range o.objects("keys", "ref", "expires", "plan") {
			*p.refs = append(*p.refs, key.value("ref").Text)
		}
	}
	return p, invalid(r)
}

// Whole returns a patch that also removes the fields which p leaves out.
func (p Patch) Whole() Patch {
	for _, field := range []**string{&p.Plan, &p.PeriodStart, &p.Suspended} {
		if *field == nil {
			*field = new("")
		}
	}
	if p.Limits == nil {
		p.Limits = new(Sizes)
	}
	return p
}

// Apply is a Change that makes the customer if there is none. It checks only what the
// patch touches, so that a customer whose plan is gone can still be suspended.
func (p Patch) Apply(plans Plans, id string, record *Record) (*Record, error) {
	r := new(yamldoc.Report)
	if record == nil {
		record, p = &Record{ID: ReadID(r, field("id", id))}, p.Whole()
	}
	if p.Limits != nil {
		record.Limits = *p.Limits
	}
	if p.Plan != nil {
		record.setPlan(*p.Plan)
		plans.Check(r, yamldoc.Value{}, optional("plan", record.Plan))
	}
	if p.Plan != nil || p.Limits != nil {
		plans.CheckSizes(r, record.Plan, record.Limits, func(i int) yamldoc.Value { return field(fmt.Sprintf("limits[%d]", i), "") })
	}
	if p.PeriodStart != nil {
		record.PeriodStart = ReadPeriodStart(r, field("period_start", *p.PeriodStart))
	}
	if p.Suspended != nil {
		record.Suspended = ReadSuspended(r, field("suspended", *p.Suspended))
	}
	if p.refs != nil && !slices.EqualFunc(*p.refs, record.Keys, func(ref string, key Key) bool { return ref == key.Ref() }) {
		r.Errorf(field("keys", ""), "are not the customer's keys, and cannot be changed here: leave the field out, and use /api/customers/{id}/keys")
	}
	return record, invalid(r)
}

// setPlan gives the plan to all of the customer's keys too.
func (r *Record) setPlan(plan string) {
	r.Plan = plan
	for i := range r.Keys {
		r.Keys[i].Plan = ""
	}
}

func field(name, text string) yamldoc.Value { return yamldoc.Value{Key: name, Text: text} }

// optional takes empty text for a field that is not set.
func optional(name, text string) yamldoc.Value {
	if text == "" {
		return yamldoc.Value{}
	}
	return field(name, text)
}
