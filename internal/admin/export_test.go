package admin

import (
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

func TestExportOutlastsTheListenersWriteTimeout(t *testing.T) {
	index := customers.NewIndex()
	index.Add(&customers.Record{ID: "acme"})
	server := httptest.NewUnstartedServer(withCommonHeaders(http.HandlerFunc(customerHandlers{live: fixedCustomers{index: index}}.export)))
	server.Config.WriteTimeout = time.Nanosecond
	server.Start()
	defer server.Close()

	var got strings.Builder
	err := API{URL: &url.URL{Scheme: "http", Host: server.Listener.Addr().String()}}.Export(t.Context(), &got)
	if want := `{"id":"acme"}` + "\n"; err != nil || got.String() != want {
		t.Errorf("got %q and %v, want %q", got.String(), err, want)
	}
}
