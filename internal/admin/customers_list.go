package admin

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"sluice/internal/customers"
)

const (
	defaultPageSize = "100"
	maxPageSize     = 1000
)

// CustomerPage is the answer to GET /api/customers.
type CustomerPage struct {
	Customers []Customer `json:"customers"`
	Total     int        `json:"total"`         // of all pages
	Next      string     `json:"next,omitzero"` // the next page's after
}

// Restored is the answer to POST /api/restore.
type Restored struct {
	Customers int `json:"restored"`
}

// Export copies an instance's customers to w.
func (a API) Export(ctx context.Context, w io.Writer) error {
	body, err := a.call(ctx, apiRequest{method: http.MethodGet, path: []string{"export"}, unhurried: true})
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.Copy(w, body)
	return err
}

// Restore has an instance write back the customers that Redis has lost.
func (a API) Restore(ctx context.Context) (Restored, error) {
	return callJSON[Restored](ctx, a, apiRequest{method: http.MethodPost, path: []string{"restore"}, unhurried: true})
}

func (h customerHandlers) list(r *http.Request) (CustomerPage, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	for name, values := range query {
		if name != "search" && name != "after" && name != "limit" || len(values) > 1 {
			err = strconv.ErrSyntax
		}
	}
	if err != nil {
		return CustomerPage{}, &ProblemError{Status: http.StatusBadRequest, Detail: "the only query parameters are search, after and limit, each at most once"}
	}
	size, err := strconv.Atoi(cmp.Or(query.Get("limit"), defaultPageSize))
	if err != nil || size < 1 || size > maxPageSize {
		return CustomerPage{}, &ProblemError{Status: http.StatusBadRequest, Detail: "limit: write a whole number from 1 to " + strconv.Itoa(maxPageSize)}
	}
	found, err := h.live.Index().Page(query.Get("search"), query.Get("after"), size)
	page := CustomerPage{Customers: make([]Customer, len(found.Records)), Total: found.Total}
	for i, record := range found.Records {
		page.Customers[i] = ShowCustomer(record)
	}
	if found.More {
		page.Next = found.Records[size-1].ID
	}
	return page, err
}

func (h customerHandlers) export(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/jsonl")
	if customers.Export(w, h.live.Index()) != nil {
		panic(http.ErrAbortHandler) // net/http then breaks the connection, so that half a backup does not pass for a whole one
	}
}

// restore goes on if the caller stops waiting, as it may for a million customers.
func (h customerHandlers) restore(r *http.Request) (Restored, error) {
	n, err := h.live.Restore(context.WithoutCancel(r.Context()))
	return Restored{n}, asProblem(err)
}

func customerStatus(live customers.Live) *customers.Status {
	if status := live.Status(); status.Store != "" {
		return &status
	}
	return nil
}
