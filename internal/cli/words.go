package cli

import (
	"fmt"
	"strconv"
	"strings"

	"sluice/limit"
	"sluice/proxy"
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

// describeRule says what a limit allows, and what else it does.
func describeRule(rule *proxy.Rule) string {
	spec := rule.Limit.Spec()
	words := []string{rule.Limit.Describe()}
	if rule.IgnoreCost && spec.Algorithm != limit.Concurrency {
		words = append(words, "ignores cost")
	}
	if len(rule.RefundOn) > 0 {
		words = append(words, "refunds on "+listed(rule.RefundOn, ", ", describeStatuses))
	}
	if spec.Shadow {
		words = append(words, "shadow: never refuses")
	}
	return strings.Join(words, "; ")
}

func describeStatuses(r proxy.StatusRange) string {
	if r.From == r.To {
		return strconv.Itoa(r.From)
	}
	return fmt.Sprintf("%d-%d", r.From, r.To)
}
