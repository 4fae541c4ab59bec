package customers

import "sluice/internal/config/yamldoc"

// A Grant asks for more units of a quota in its current period.
type Grant struct {
	Limit string `json:"limit"`
	Units int64  `json:"units"`
	Route string `json:"route,omitzero"` // needed only for a limit whose per includes route
}

// ParseGrant reads the JSON of a request for a grant.
func ParseGrant(data []byte) (Grant, error) {
	r := new(yamldoc.Report)
	o := readObject(r, yamldoc.Value{}, data, "limit", "units", "route")
	for _, name := range []string{"limit", "units"} {
		if o.isNull(name) && !o.at.Invalid {
			r.Errorf(o.place(name), `is missing: send {"limit": "monthly", "units": 5000}`)
		}
	}
	g := Grant{Limit: r.NonEmpty(o.value("limit")), Units: r.Int(o.value("units"), 1, 1_000_000_000_000, 1), Route: o.value("route").Text}
	return g, invalid(r)
}
