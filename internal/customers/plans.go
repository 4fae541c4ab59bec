package customers

import (
	"slices"

	"sluice/internal/config/yamldoc"
)

// Plans are what the config allows a record to name.
type Plans struct {
	Names      []string // in the config's order
	Incomplete bool     // some plan's name could not be read, so no name is surely unknown
	// CheckSize reports what is wrong with a size for a customer on a plan. The
	// errors' fields start with at.Key.
	CheckSize func(r *yamldoc.Report, at yamldoc.Value, plan string, size Size)
}

// Allow reports whether a customer may have a plan. It may go without one only if
// there are none, so that a forgotten plan does not make an unlimited key.
func (p Plans) Allow(name string) bool {
	return slices.Contains(p.Names, name) || name == "" && len(p.Names) == 0
}

// Check reports an entry's plan if it is missing or unknown.
func (p Plans) Check(r *yamldoc.Report, entry, name yamldoc.Value) {
	switch {
	case !name.Given():
		if len(p.Names) > 0 {
			r.Errorf(entry, "plan is missing: %s", yamldoc.Suggest("", p.Names))
		}
	case p.Incomplete || slices.Contains(p.Names, name.Text):
	case len(p.Names) == 0:
		r.Errorf(name, "no plan has this name: define it under plans")
	case r.Full() || yamldoc.Nearest(name.Text, p.Names) == "": // it is no misspelling, so it may be the key
		r.Errorf(name, "no plan has this name: %s", yamldoc.Suggest("", p.Names))
	default:
		r.Errorf(name, "no plan is named %q: %s", name.Text, yamldoc.Suggest(name.Text, p.Names))
	}
}

// maxSizes bounds the limits that one customer may resize.
const maxSizes = 32

// CheckSizes reports what is wrong with a customer's sizes. The function gives the position of each.
func (p Plans) CheckSizes(r *yamldoc.Report, plan string, sizes Sizes, at func(i int) yamldoc.Value) {
	if len(sizes) > maxSizes {
		r.Errorf(at(maxSizes), "a customer can have at most %d sizes: make a plan of them", maxSizes)
		return
	}
	for i, size := range sizes {
		switch {
		case size.Name == "":
			r.Errorf(at(i), "name is missing: add the name of a limit")
		case slices.ContainsFunc(sizes[:i], func(other Size) bool { return other.Name == size.Name }):
			r.Errorf(at(i), "%q is listed twice: remove one", size.Name)
		default:
			p.CheckSize(r, at(i), plan, size)
		}
	}
}
