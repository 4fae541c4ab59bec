package policy

import (
	"slices"
	"strings"

	"sluice/proxy/identity"
	"sluice/proxy/request"
)

// partSeparator stands between the parts of a payer that several sources name.
const partSeparator = ","

// Per is a limit's sources. There is a bucket for each combination of their values.
type Per []Source

// ByKey reports whether the sources include api_key.
func (p Per) ByKey() bool { return slices.Contains(p, Source(byKey{})) }

// Global reports whether the sources include global.
func (p Per) Global() bool { return slices.Contains(p, Source(global)) }

// Shared reports whether all clients draw on the same buckets. No sources at all mean ip.
func (p Per) Shared() bool { return len(p) > 0 && len(p.naming()) == 0 }

// Names spells the sources as the config does.
func (p Per) Names() (names []string) {
	for _, source := range p {
		names = append(names, source.String())
	}
	return names
}

// Places returns the parts of a request that the sources read.
func (p Per) Places() (places []request.Place) {
	for _, source := range p {
		if place, ok := source.(byValue); ok {
			places = append(places, place.Place)
		}
	}
	return places
}

// naming returns the sources that tell clients apart.
func (p Per) naming() Per {
	return slices.DeleteFunc(slices.Clone(p), func(s Source) bool { return s == global || s == byRoute })
}

// payer joins what the naming sources say of a request.
func (p Per) payer(r *request.Request, client *identity.Client) string {
	var buffer [4]string
	parts := buffer[:0]
	for _, source := range p {
		parts = append(parts, source.Payer(r, client))
	}
	return strings.Join(parts, partSeparator)
}

// lookup returns the payers that an operator's text could stand for under the naming sources.
func (p Per) lookup(text string, t *Table) []string {
	switch {
	case len(p) == 0 && (text == "" || text == global.String()):
		return []string{""}
	case len(p) == 0 || text == "":
		return nil
	}
	parts := strings.SplitN(text, partSeparator, len(p))
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
	}
	payers := p[0].Lookup(parts[0], t)
	for i := 1; i < len(p); i++ {
		var longer []string
		// A lone address stands for every part, as it does for a request without the values.
		names := p[i].Lookup(parts[min(i, len(parts)-1)], t)
		for _, payer := range payers {
			for _, name := range names {
				longer = append(longer, payer+partSeparator+name)
			}
		}
		payers = longer
	}
	return payers
}
