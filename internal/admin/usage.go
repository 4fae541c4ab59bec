package admin

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"sluice/internal/usage"
)

// UsageExport is the answer to GET /api/usage, as JSON.
type UsageExport struct {
	Usage []usage.Period `json:"usage"`
}

// A UsageQuery holds the parameters of GET /api/usage. An empty one is not given.
type UsageQuery struct{ From, To, Customer, Format string }

// ExportUsage returns the export as it arrives, however long that takes. The caller closes it.
func (a API) ExportUsage(ctx context.Context, q UsageQuery) (io.ReadCloser, error) {
	query := url.Values{"from": {q.From}, "to": {q.To}, "customer": {q.Customer}, "format": {q.Format}}
	return a.call(ctx, apiRequest{method: http.MethodGet, path: []string{"usage"}, query: query, unhurried: true})
}

func usageRoutes(o Options) routes {
	h, whenReady := usageHandlers(o), customerHandlers{live: o.Customers}.whenReady
	return routes{
		"GET /api/usage":                  whenReady(patiently(h.export)),
		"POST /api/customers/{id}/grants": needsToken(whenReady(answerJSON(http.StatusOK, h.grant))),
	}
}

type usageHandlers Options

func (h usageHandlers) export(w http.ResponseWriter, r *http.Request) {
	query, format, err := parseUsageQuery(r.URL.RawQuery)
	if err != nil {
		ProblemError{Status: http.StatusBadRequest, Detail: err.Error()}.write(w)
		return
	}
	source := usage.Source{Limiter: h.Limiter, Table: h.Proxy.Table(), Customers: h.Customers.Index()}
	writeUsage(w, format, source.Periods(query))
}

func writeUsage(w http.ResponseWriter, format usage.Format, batches iter.Seq2[[]usage.Period, error]) {
	w.Header().Set("Content-Type", format.ContentType)
	text, separator, begun := []byte(format.Head), "", false
	for periods, err := range batches {
		switch {
		case err != nil && begun:
			panic(http.ErrAbortHandler) // net/http then breaks the connection, so that a part does not pass for the whole
		case err != nil:
			ProblemError{Status: http.StatusServiceUnavailable, Detail: err.Error()}.write(w)
			return
		}
		for _, p := range periods {
			text, separator = format.Append(append(text, separator...), p), format.Separator
		}
		if _, err := w.Write(text); err != nil {
			return
		}
		text, begun = text[:0], true
	}
	_, _ = io.WriteString(w, format.Tail) // fails only when the client has left
}

func parseUsageQuery(raw string) (q usage.Query, format usage.Format, _ error) {
	query, err := url.ParseQuery(raw)
	if err != nil {
		return q, format, fmt.Errorf("the query is malformed: %w", err)
	}
	for name, values := range query {
		if !slices.Contains([]string{"from", "to", "customer", "format"}, name) || len(values) > 1 {
			return q, format, fmt.Errorf("%.24q: the only query parameters are from, to, customer and format, each at most once", name)
		}
	}
	q.Customer = strings.TrimSpace(query.Get("customer"))
	if q.From, err = parseMoment("from", query.Get("from")); err != nil {
		return q, format, err
	}
	if q.To, err = parseMoment("to", query.Get("to")); err != nil {
		return q, format, err
	}
	if !q.To.IsZero() && !q.To.After(q.From) {
		return q, format, fmt.Errorf("to: %s is not after from; the span ends just before it", query.Get("to"))
	}
	format, known := usage.Formats[cmp.Or(strings.ToLower(query.Get("format")), "json")]
	if !known {
		return q, format, fmt.Errorf("format: %.24q is neither json nor csv", query.Get("format"))
	}
	return q, format, nil
}

// parseMoment returns the zero time for no text.
func parseMoment(name, text string) (time.Time, error) {
	if text = strings.TrimSpace(text); text == "" {
		return time.Time{}, nil
	}
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if moment, err := time.Parse(layout, text); err == nil && moment.Year() > 1 {
			return moment, nil
		}
	}
	return time.Time{}, fmt.Errorf("%s: %.40q is not a date or time: write 2026-01-31, which is 00:00 UTC, or 2026-01-31T09:00:00Z", name, text)
}
