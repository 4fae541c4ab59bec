package condition

import (
	"strings"

	"sluice/proxy/request"
)

// HideValues makes secrets of a condition's patterns for headers, parameters and cookies,
// and keeps them out of its String. In a condition that favours a client, such a value
// works like a password. It must be called before the condition is shared.
func HideValues(c Condition) {
	for _, field := range fieldsOf(c) {
		if value, ok := field.(*hasValue); ok && strings.Join(value.pattern.exact, "") != "" {
			name, _, _ := strings.Cut(value.shown, "=")
			value.secret, value.shown = true, name+"="+request.Withheld
		}
	}
}

// SecretPlaces returns the places where requests carry the values that HideValues has hidden.
func SecretPlaces(c Condition) (places []request.Place) {
	for _, field := range fieldsOf(c) {
		if value, ok := field.(*hasValue); ok && value.secret {
			places = append(places, value.at)
		}
	}
	return places
}
