package config

import "sluice/internal/config/yamldoc"

// definitions are the named entries of one list, such as limits, plans or backends.
type definitions[T any] struct {
	kind       string // "limit"
	names      []string
	entries    map[string]*definition[T]
	incomplete bool // an entry's name could not be read, so no name is surely unknown
}

type definition[T any] struct {
	item T
	name value
	used bool
}

func (d *definitions[T]) define(r *yamldoc.Report, section, name value, item T) {
	first, repeated := d.entries[name.Text]
	switch {
	case !r.Require(section, name, "name: my-"+d.kind):
		d.incomplete = true
		return
	case repeated:
		r.Errorf(name, "the %s on line %d is also named %q: rename one", d.kind, first.name.Line, name.Text)
		return
	case !yamldoc.ValidName(name.Text):
		r.Errorf(name, "%q cannot be a name: use 1 to %d printable characters", name.Text, yamldoc.MaxName)
	}
	if d.entries == nil {
		d.entries = map[string]*definition[T]{}
	}
	d.entries[name.Text] = &definition[T]{item: item, name: name}
	d.names = append(d.names, name.Text)
}

func (d *definitions[T]) find(r *yamldoc.Report, name value) (item T, ok bool) {
	entry := d.entries[name.Text]
	switch {
	case entry != nil:
		entry.used = true
		return entry.item, true
	case d.incomplete:
	case len(d.names) == 0 || r.Full(): // skips the search for a near name
		r.Errorf(name, "no %s is named %q: define it under %[1]ss", d.kind, name.Text)
	default:
		r.Errorf(name, "no %s is named %q: %s", d.kind, name.Text, yamldoc.Suggest(name.Text, d.names))
	}
	return item, false
}

func (d *definitions[T]) warnUnused(r *yamldoc.Report, fix string) {
	for _, name := range d.names {
		if entry := d.entries[name]; !entry.used {
			r.Warnf(entry.name, "nothing uses the %s %q: %s", d.kind, name, fix)
		}
	}
}
