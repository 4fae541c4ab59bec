//go:build unix

package redisstore

import (
	"errors"
	"strings"
	"testing"
	"time"

	"sluice/internal/customers"
)

func TestAnImportKeepsToTheLimitOfKeys(t *testing.T) {
	_, r := filled(t)
	store, from, large := Store{r.conn}, customers.NewIndex(), &customers.Record{ID: "large"}
	for range maxKeys + 1 {
		_, key := customers.NewKey(time.Time{})
		large.Keys = append(large.Keys, key)
	}
	from.Add(&customers.Record{ID: "small"})
	from.Add(large)
	if _, err := store.Import(t.Context(), from, false); !errors.Is(err, customers.ErrConflict) || !strings.Contains(err.Error(), `"large"`) {
		t.Fatalf("one key too many: %v", err)
	}
	large.Keys = large.Keys[:maxKeys]
	from.Add(large)
	if n, err := store.Import(t.Context(), from, false); err != nil || n != (customers.Imported{Added: 2}) {
		t.Errorf("at the limit: %+v, %v", n, err)
	}
}
