package proxy

import "strings"

// masks holds, by loose name, what the log shows in place of a query
// parameter's value. A per value becomes its hash, by which it can still be
// looked up and replayed.
type masks map[string]func(value string) string

// withheld stands in the log for a value of which not even a hash is shown.
const withheld = "***"

func newMasks(t *Table) masks {
	m := masks{}
	add := func(sources []Source, mask func(string) string) {
		for _, s := range sources {
			if s.Kind == FromQuery {
				m[s.Name] = mask
			}
		}
	}
	for _, r := range t.rules {
		add(r.sources, maskPerValue)
	}
	add(t.keys.from, func(string) string { return withheld })
	return m
}

// maskPerValue hashes as much of a value as names the bucket, and withholds the rest.
func maskPerValue(value string) string {
	field, rest := cutField(value)
	if field != "" {
		field = hashed(unescape(field))
	}
	if rest != "" {
		return field + ";" + withheld
	}
	return field
}

// apply returns a request target with its secrets masked.
func (m masks) apply(target string) string {
	_, rest, _ := strings.Cut(target, "?")
	if len(m) == 0 || rest == "" {
		return target
	}
	var masked strings.Builder
	copied := 0
	for rest != "" {
		start := len(target) - len(rest)
		var field string
		field, rest = cutField(rest)
		name, _, hasValue := strings.Cut(field, "=")
		mask := m[looseName(name)]
		if mask == nil || !hasValue {
			continue
		}
		// To most backends the value runs on to the next &, so all of that is secret.
		start += len(name) + len("=")
		var value string
		if value, rest, _ = strings.Cut(target[start:], "&"); value != "" {
			masked.WriteString(target[copied:start])
			masked.WriteString(mask(value))
			copied = start + len(value)
		}
	}
	masked.WriteString(target[copied:])
	return masked.String()
}
