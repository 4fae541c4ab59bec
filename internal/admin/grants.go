package admin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"go.uber.org/zap"

	"sluice/internal/customers"
	"sluice/internal/usage"
	"sluice/limit"
	"sluice/proxy/identity"
	"sluice/proxy/policy"
)

const (
	idempotencyHeader = "Idempotency-Key"
	maxIdempotencyKey = 255
)

// Granted is the answer to POST /api/customers/{id}/grants.
type Granted struct {
	usage.Period
	Repeated bool `json:"repeated"` // the idempotency key was used before, so nothing was added now
}

// Grant adds to a customer's allowance, once for each idempotency key.
func (a API) Grant(ctx context.Context, id string, g customers.Grant, idempotencyKey string) (Granted, error) {
	return callJSON[Granted](ctx, a, apiRequest{
		method: http.MethodPost, path: []string{"customers", id, "grants"}, header: http.Header{idempotencyHeader: {idempotencyKey}}, body: g,
	})
}

func (h usageHandlers) grant(r *http.Request) (Granted, error) {
	g, key, err := readGrant(r)
	if err != nil {
		return Granted{}, asProblem(err)
	}
	customer, ok := h.Customers.Index().Customer(identity.KeyID(r.PathValue("id")))
	if !ok {
		return Granted{}, asProblem(customers.ErrNoCustomer)
	}
	quota, err := quotaFor(g, h.Proxy.Table().Quotas(customer))
	if err != nil {
		return Granted{}, asProblem(err)
	}
	period, repeated, err := h.Limiter.Grant(quota, g.Units, key)
	switch {
	case errors.Is(err, limit.ErrBadGrant):
		return Granted{}, &ProblemError{Status: http.StatusBadRequest, Detail: "limit: " + err.Error()}
	case errors.Is(err, limit.ErrGrantDiffers):
		return Granted{}, &ProblemError{Status: http.StatusConflict, Detail: idempotencyHeader + ": " + err.Error()}
	case err != nil:
		return Granted{}, &ProblemError{Status: http.StatusServiceUnavailable, Detail: err.Error() + "; the grant may have been made, so repeat it only with the same idempotency key"}
	case !repeated:
		h.Log.Info("units granted", zap.String("customer", string(customer.ID)), zap.String("limit", g.Limit),
			zap.Int64("units", g.Units), zap.String("by", r.RemoteAddr))
	}
	return Granted{usage.PeriodOf(usage.AccountOf(quota), period), repeated}, nil
}

func readGrant(r *http.Request) (g customers.Grant, idempotencyKey string, _ error) {
	// An empty key is probably a variable that was not set, and would let a retry grant twice.
	key := r.Header.Get(idempotencyHeader)
	if given := len(r.Header.Values(idempotencyHeader)); given > 1 || given == 1 && key == "" || len(key) > maxIdempotencyKey {
		return g, "", customers.Errorf(customers.ErrInvalid, "%s: send one, of 1 to %d bytes", idempotencyHeader, maxIdempotencyKey)
	}
	body, err := readBody(r)
	if err == nil {
		g, err = customers.ParseGrant(body)
	}
	return g, key, err
}

// quotaFor finds the bucket that a grant names among a customer's quotas.
func quotaFor(g customers.Grant, quotas policy.Charges) (limit.Charge, error) {
	var names, routes []string
	for _, c := range quotas {
		if c.Rule.Name == g.Limit && c.Scope == g.Route {
			return c.Charge, nil
		}
		if c.Rule.Name == g.Limit {
			routes = append(routes, c.Scope)
		}
		names = append(names, c.Rule.Name)
	}
	slices.Sort(names)
	problem := fmt.Sprintf("limit: %.64q is not among the customer's quotas per api_key, which are %q", g.Limit, slices.Compact(names))
	if slices.Contains(routes, "") {
		problem = "route: the limit does not count by route, so leave it out"
	} else if len(routes) > 0 {
		problem = fmt.Sprintf("route: the limit counts by route, so name one of %q", routes)
	}
	return limit.Charge{}, customers.Errorf(customers.ErrInvalid, "%s", problem)
}
