package keysfile

import (
	"sluice/internal/config/yamldoc"
	"sluice/internal/customers"
)

type value = yamldoc.Value

// The names of the file's two lists.
const (
	keysList      = "keys"
	customersList = "customers"
)

// fileSettings is the shape that yamldoc holds a keys file to.
type fileSettings struct {
	Keys      []keySettings      `mapstructure:"keys"`
	Customers []customerSettings `mapstructure:"customers"`
}

type keySettings struct {
	ID      value `mapstructure:"id"`
	Plan    value `mapstructure:"plan"`
	SHA256  value `mapstructure:"sha256"`
	Key     value `mapstructure:"key"`
	Expires value `mapstructure:"expires"`
}

type customerSettings struct {
	ID          value                    `mapstructure:"id"`
	Plan        value                    `mapstructure:"plan"`
	Limits      []customers.SizeSettings `mapstructure:"limits"`
	PeriodStart value                    `mapstructure:"period_start"`
	Suspended   value                    `mapstructure:"suspended"`
}

// A section is taken apart by hand, which is several times faster than by reflection.
type section yamldoc.Tree

func (s section) get(key string) value {
	v, _ := s[key].(value)
	return v
}

func (s section) at() value { return s.get(yamldoc.AtKey) }

func readList[T any](s section, key string, read func(section) T) []T {
	items, _ := s[key].([]any)
	list := make([]T, len(items))
	for i, item := range items {
		list[i] = read(item.(yamldoc.Tree))
	}
	return list
}
