package answer

import (
	"strconv"
	"strings"
)

// prefersHTML reports whether Accept names HTML, above JSON and not below */*.
func prefersHTML(accept []string) bool {
	var page, data, anything float64
	for _, line := range accept {
		if line == "*/*" { // most programs send just this
			anything = 1
			continue
		}
		for item := range strings.SplitSeq(strings.ToLower(line), ",") {
			kind, parameters, _ := strings.Cut(item, ";")
			weight := 1.0
			if _, q, ok := strings.Cut(parameters, "q="); ok {
				weight, _ = strconv.ParseFloat(strings.TrimSpace(q), 64) // a bad weight is 0
			}
			switch strings.TrimSpace(kind) {
			case "text/html":
				page = weight
			case "application/json", "application/problem+json":
				data = max(data, weight)
			case "*/*":
				anything = weight
			}
		}
	}
	return page > data && page >= anything
}
