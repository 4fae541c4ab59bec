package customers

import "sluice/internal/config/yamldoc"

// Plans are the names of the plans that a key may have.
type Plans struct {
	names      []string
	byName     map[string]string // lets all keys of a plan share one string
	incomplete bool
}

// NewPlans takes the names in the config's order. Incomplete says that some
// plan's name could not be read, so that no name is surely unknown.
func NewPlans(names []string, incomplete bool) Plans {
	p := Plans{names: names, byName: map[string]string{}, incomplete: incomplete}
	for _, name := range names {
		p.byName[name] = name
	}
	return p
}

// read returns the plan that an entry names. A key may go without one only if
// there are none, so that a forgotten plan does not make an unlimited key.
func (p Plans) read(r *yamldoc.Report, entry, name yamldoc.Value) string {
	plan, known := p.byName[name.Text]
	switch {
	case !name.Given():
		if len(p.names) > 0 {
			r.Errorf(entry, "plan is missing: %s", yamldoc.Suggest("", p.names))
		}
	case known || p.incomplete:
	case len(p.names) == 0:
		r.Errorf(name, "no plan has this name: define it under plans")
	case r.Full() || yamldoc.Nearest(name.Text, p.names) == "": // it is no misspelling, so it may be the key
		r.Errorf(name, "no plan has this name: %s", yamldoc.Suggest("", p.names))
	default:
		r.Errorf(name, "no plan is named %q: %s", name.Text, yamldoc.Suggest(name.Text, p.names))
	}
	return plan
}
