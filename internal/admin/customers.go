package admin

import (
	"net/http"
	"time"

	"go.uber.org/zap"

	"sluice/internal/customers"
)

// A Customer is a record as the API shows it: with its keys' refs in place of their hashes.
type Customer struct {
	customers.Record
	Keys []CustomerKey `json:"keys"`
}

// A CustomerKey is a key without its secret.
type CustomerKey struct {
	Ref     string    `json:"ref"`
	Expires time.Time `json:"expires,omitzero"`
	Plan    string    `json:"plan,omitzero"` // only if it is not the customer's
}

// A NewKey is the answer to POST /api/customers/{id}/keys.
type NewKey struct {
	Key string `json:"key"`
	CustomerKey
}

// ShowCustomer returns a record as the API shows it.
func ShowCustomer(r *customers.Record) Customer {
	c := Customer{Record: *r, Keys: make([]CustomerKey, len(r.Keys))}
	for i, key := range r.Keys {
		c.Keys[i] = CustomerKey{key.Ref(), key.Expires, key.Plan}
	}
	return c
}

func customerRoutes(o Options) routes {
	h := customerHandlers{o.Customers, o.Log}
	return routes{
		"GET /api/customers":                    h.whenReady(answerJSON(http.StatusOK, h.list)),
		"GET /api/customers/{id}":               h.whenReady(answerJSON(http.StatusOK, h.get)),
		"PUT /api/customers/{id}":               needsToken(h.whenReady(h.put)),
		"PATCH /api/customers/{id}":             needsToken(h.whenReady(answerJSON(http.StatusOK, h.patch))),
		"DELETE /api/customers/{id}":            needsToken(h.whenReady(answerEmpty(h.delete))),
		"POST /api/customers/{id}/keys":         needsToken(h.whenReady(answerJSON(http.StatusCreated, h.addKey))),
		"DELETE /api/customers/{id}/keys/{ref}": needsToken(h.whenReady(answerEmpty(h.revokeKey))),
		"GET /api/export":                       needsToken(h.whenReady(patiently(h.export))),
		"POST /api/restore":                     needsToken(patiently(answerJSON(http.StatusOK, h.restore))),
	}
}

type customerHandlers struct {
	live customers.Live
	log  *zap.Logger
}

func (h customerHandlers) get(r *http.Request) (Customer, error) {
	record, err := h.live.Index().Record(r.PathValue("id"))
	switch {
	case err != nil:
		return Customer{}, err
	case record == nil:
		return Customer{}, asProblem(customers.ErrNoCustomer)
	}
	return ShowCustomer(record), nil
}

func (h customerHandlers) put(w http.ResponseWriter, r *http.Request) {
	status := http.StatusOK
	customer, err := h.set(r, func(p customers.Patch, exists bool) (customers.Patch, error) {
		if status = http.StatusOK; !exists {
			status = http.StatusCreated
		}
		return p.Whole(), nil
	})
	if err != nil {
		writeError(w, err)
		return
	}
	writeJSON(w, status, customer)
}

func (h customerHandlers) patch(r *http.Request) (Customer, error) {
	return h.set(r, func(p customers.Patch, exists bool) (customers.Patch, error) {
		if !exists {
			return p, customers.ErrNoCustomer
		}
		return p, nil
	})
}

// set applies the patch that prepare makes of the request's body.
func (h customerHandlers) set(r *http.Request, prepare func(p customers.Patch, exists bool) (customers.Patch, error)) (shown Customer, _ error) {
	id := r.PathValue("id")
	body, err := readBody(r)
	if err != nil {
		return shown, err
	}
	sent, err := customers.ParsePatch(id, body)
	if err != nil {
		return shown, asProblem(err)
	}
	err = h.update(r, "customer set", func(record *customers.Record) (*customers.Record, error) {
		patch, err := prepare(sent, record != nil)
		if err != nil {
			return nil, err
		}
		record, err = patch.Apply(h.live.Plans(), id, record)
		shown = ShowCustomer(record)
		return record, err
	})
	return shown, err
}

func (h customerHandlers) delete(r *http.Request) error {
	return h.update(r, "customer deleted", customers.Delete)
}

func (h customerHandlers) addKey(r *http.Request) (NewKey, error) {
	body, err := readBody(r)
	if err != nil {
		return NewKey{}, err
	}
	expires, err := customers.ParseKeyRequest(body)
	if err != nil {
		return NewKey{}, asProblem(err)
	}
	secret, key := customers.NewKey(expires)
	err = h.update(r, "key added", customers.AddKey(key), zap.String("ref", key.Ref()))
	return NewKey{secret, CustomerKey{Ref: key.Ref(), Expires: expires}}, err
}

func (h customerHandlers) revokeKey(r *http.Request) error {
	ref := r.PathValue("ref")
	return h.update(r, "key revoked", customers.RevokeKey(ref), zap.String("ref", ref))
}

// update logs only a change that was made, since a failed one may have a key in place of its id or ref.
func (h customerHandlers) update(r *http.Request, done string, change customers.Change, fields ...zap.Field) error {
	id := r.PathValue("id")
	if err := h.live.Update(r.Context(), id, change); err != nil {
		return asProblem(err)
	}
	h.log.Info(done, append(fields, zap.String("customer", id), zap.String("by", r.RemoteAddr))...)
	return nil
}
