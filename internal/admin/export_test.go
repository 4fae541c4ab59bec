package admin

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"sluice/internal/customers"
)

type fixedCustomers struct {
	customers.Live
	index *customers.Index
}

func (f fixedCustomers) Index() *customers.Index { return f.index }

func (fixedCustomers) Status() customers.Status { return customers.Status{Store: "redis", Ready: true} }

func (fixedCustomers) Restore(context.Context) (int, error) { return 7, nil }

func TestSlowAnswersOutlastTheListenersWriteTimeout(t *testing.T) {
	index := customers.NewIndex()
	index.Add(&customers.Record{ID: "acme"})
	handlers := customerRoutes(Options{Customers: fixedCustomers{index: index}})
	server := httptest.NewUnstartedServer(withCommonHeaders(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handlers[r.Method+" "+r.URL.Path](w, r.WithContext(context.WithValue(r.Context(), tokenChecked{}, true)))
	})))
	server.Config.WriteTimeout = time.Nanosecond
	server.Start()
	defer server.Close()
	api := API{URL: &url.URL{Scheme: "http", Host: server.Listener.Addr().String()}}

	var got strings.Builder
	if err, want := api.Export(t.Context(), &got), `{"id":"acme"}`+"\n"; err != nil || got.String() != want {
		t.Errorf("export: got %q and %v, want %q", got.String(), err, want)
	}
	if done, err := api.Restore(t.Context()); err != nil || done.Customers != 7 {
		t.Errorf("restore: got %v and %v", done, err)
	}
}
