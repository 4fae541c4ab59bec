package cli

import (
	"strconv"
	"strings"
)

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// listed joins what describe says of each item.
func listed[T any](items []T, separator string, describe func(T) string) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = describe(item)
	}
	return strings.Join(words, separator)
}
