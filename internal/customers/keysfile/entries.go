package keysfile

import (
	"sluice/internal/config/yamldoc"
)

type value = yamldoc.Value

// The names of the file's two lists.
const (
	keysList      = "keys"
	customersList = "customers"
)

type fileSettings struct {
	Keys      []keySettings      `mapstructure:"keys"`
	Customers []customerSettings `mapstructure:"customers"`
}

type keySettings struct {
	At      value `mapstructure:"@"`
	ID      value `mapstructure:"id"`
	Plan    value `mapstructure:"plan"`
	SHA256  value `mapstructure:"sha256"`
	Key     value `mapstructure:"key"`
	Expires value `mapstructure:"expires"`
}

type customerSettings struct {
	At          value          `mapstructure:"@"`
	ID          value          `mapstructure:"id"`
	Plan        value          `mapstructure:"plan"`
	Limits      []sizeSettings `mapstructure:"limits"`
	PeriodStart value          `mapstructure:"period_start"`
	Suspended   value          `mapstructure:"suspended"`
}

type sizeSettings struct {
	At      value `mapstructure:"@"`
	Name    value `mapstructure:"name"`
	Rate    value `mapstructure:"rate"`
	Burst   value `mapstructure:"burst"`
	Initial value `mapstructure:"initial"`
	MaxWait value `mapstructure:"max_wait"`
	Max     value `mapstructure:"max"`
}

// readEntries also reports whether the document has the form of a keys file.
func readEntries(r *yamldoc.Report, doc yamldoc.Document, mayBeUnset ...string) (s fileSettings, ok bool) {
	root := yamldoc.Walk[fileSettings](r, doc, yamldoc.Options{Example: "keys: []", Secret: true, MayBeUnset: mayBeUnset})
	if ok = root[keysList] != nil || root[customersList] != nil; root != nil && !ok {
		r.Errorf(value{File: doc.File}, "there is no list of keys: start with keys: []")
	}
	s.Keys = readList(section(root), keysList, func(e section) keySettings {
		return keySettings{e.get(yamldoc.AtKey), e.get("id"), e.get("plan"), e.get("sha256"), e.get("key"), e.get("expires")}
	})
	s.Customers = readList(section(root), customersList, func(e section) customerSettings {
		return customerSettings{e.get(yamldoc.AtKey), e.get("id"), e.get("plan"), readList(e, "limits", readSize), e.get("period_start"), e.get("suspended")}
	})
	return s, ok
}

func readSize(e section) sizeSettings {
	return sizeSettings{e.get(yamldoc.AtKey), e.get("name"), e.get("rate"), e.get("burst"), e.get("initial"), e.get("max_wait"), e.get("max")}
}

// A section is taken apart by hand, which is several times faster than by reflection.
type section yamldoc.Tree

func (s section) get(key string) value {
	v, _ := s[key].(value)
	return v
}

func readList[T any](s section, key string, read func(section) T) []T {
	items, _ := s[key].([]any)
	list := make([]T, len(items))
	for i, item := range items {
		list[i] = read(item.(yamldoc.Tree))
	}
	return list
}
