package customers

import "sluice/internal/config/yamldoc"

// SizeSettings are the part of a limit that a plan or a customer may change, as they were written.
type SizeSettings struct {
	At      yamldoc.Value `mapstructure:"@"`
	Name    yamldoc.Value `mapstructure:"name"`
	Rate    yamldoc.Value `mapstructure:"rate"`
	Burst   yamldoc.Value `mapstructure:"burst"`
	Initial yamldoc.Value `mapstructure:"initial"`
	MaxWait yamldoc.Value `mapstructure:"max_wait"`
	Max     yamldoc.Value `mapstructure:"max"`
}

var sizeFields = []string{"name", "rate", "burst", "initial", "max_wait", "max"}

// ReadSize returns the size whose fields get finds by name. Plans.CheckSizes knows which sizes are allowed.
func ReadSize(r *yamldoc.Report, get func(name string) yamldoc.Value) Size {
	number := func(name string) *int64 {
		const most = 1_000_000_000_000
		if v := get(name); v.Usable() {
			return new(r.Int(v, 0, most, 1))
		}
		return nil
	}
	return Size{get("name").Text, r.NonEmpty(get("rate")), number("burst"), number("initial"), r.NonEmpty(get("max_wait")), number("max")}
}
