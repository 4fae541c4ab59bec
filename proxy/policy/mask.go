package policy

import (
	"slices"
	"strings"

	"sluice/proxy/policy/condition"
	"sluice/proxy/request"
)

// masks holds, by loose name, what the log shows in place of a query
// parameter's value. A per value becomes its hash, by which it can still be
// looked up and replayed.
type masks map[string]func(value string) string

func newMasks(rules []*Rule, c *Config) masks {
	m := masks{}
	add := func(places []request.Place, mask func(string) string) {
		for _, place := range places {
			if parameter, ok := place.(request.Parameter); ok {
				m[parameter.Name] = mask
			}
		}
	}
	secrets := slices.Concat(c.APIKeys.From, condition.SecretPlaces(c.Clients.Exempt), condition.SecretPlaces(c.Clients.Priority))
	for _, r := range rules {
		add(r.Per.Places(), maskPerValue)
		secrets = append(secrets, condition.SecretPlaces(r.Unless)...)
	}
	add(secrets, func(string) string { return request.Withheld })
	return m
}

// maskPerValue hashes as much of a value as names the bucket, and withholds the rest.
func maskPerValue(value string) string {
	field, rest := request.CutField(value)
	if field != "" {
		field = hashed(request.Unescape(field))
	}
	if rest != "" {
		return field + ";" + request.Withheld
	}
	return field
}

// Mask returns a request target without its secrets, for the log.
func (t *Table) Mask(target string) string {
	_, rest, _ := strings.Cut(target, "?")
	if len(t.masks) == 0 || rest == "" {
		return target
	}
	var masked strings.Builder
	copied := 0
	for rest != "" {
		start := len(target) - len(rest)
		var field string
		field, rest = request.CutField(rest)
		name, _, hasValue := strings.Cut(field, "=")
		mask := t.masks[request.LooseName(name)]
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
