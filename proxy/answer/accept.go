package answer

import (
	"net/http"
	"strconv"
	"strings"
)

// weights are what a request's Accept gives to the kinds of body.
type weights struct{ page, data, anything, highest float64 }

func weightsIn(accept []string) (w weights) {
	for _, line := range accept {
		if line == "*/*" { // most programs send just this
			w.anything, w.highest = 1, 1
			continue
		}
		for item := range strings.SplitSeq(strings.ToLower(line), ",") {
			kind, parameters, _ := strings.Cut(item, ";")
			weight := 1.0
			if _, q, ok := strings.Cut(parameters, "q="); ok {
				weight, _ = strconv.ParseFloat(strings.TrimSpace(q), 64) // a bad weight is 0
			}
			w.highest = max(w.highest, weight)
			switch strings.TrimSpace(kind) {
			case "text/html":
				w.page = weight
			case "application/json", "application/problem+json", "application/rss+xml", "application/atom+xml":
				w.data = max(w.data, weight)
			case "*/*":
				w.anything = weight
			}
		}
	}
	return w
}

// prefersHTML reports whether Accept names HTML, above JSON and feeds and not below */*.
func prefersHTML(accept []string) bool {
	w := weightsIn(accept)
	return w.page > w.data && w.page >= w.anything
}

// AsksForPage reports whether a request is a GET that wants HTML most, as a browser's
// for a page is. Only then can the challenge stand in for the response.
func AsksForPage(r *http.Request) bool {
	if r.Method != http.MethodGet || r.Header["Upgrade"] != nil {
		return false
	}
	w := weightsIn(r.Header["Accept"])
	return w.page > w.data && w.page == w.highest
}
