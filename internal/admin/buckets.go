package admin

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"go.uber.org/zap"

	"sluice/limit"
	"sluice/proxy/policy"
)

// A Bucket is where one client stands with one limit.
type Bucket struct {
	Limit        string  `json:"limit"`
	Route        string  `json:"route,omitzero"` // for a limit whose per includes route
	Client       string  `json:"client"`         // as logs show it: a header, query or cookie value is hashed
	Algorithm    string  `json:"algorithm"`
	Description  string  `json:"description"`
	Shadow       bool    `json:"shadow"`
	Capacity     int64   `json:"capacity"`
	Remaining    int64   `json:"remaining"`
	Unlimited    bool    `json:"unlimited,omitzero"` // it only counts: Capacity less Remaining is what was used
	Refused      bool    `json:"refused"`            // a request of cost 1 would be
	Banned       bool    `json:"banned"`
	ResetSeconds float64 `json:"reset_seconds"` // until it is whole again or, when Refused, until the wait or ban ends
}

// Usage is the answer to GET /api/clients/{client}.
type Usage struct {
	Subject
	Buckets []Bucket `json:"buckets"`
	Shared  []Bucket `json:"shared,omitzero"` // the buckets of everyone that refuse now
	Local   bool     `json:"local,omitzero"`  // Redis is down, so the counts may be this instance's alone
}

// Reset is the answer to DELETE /api/clients/{client}.
type Reset struct {
	Subject
	Cleared []Bucket `json:"cleared"` // as they were before
	Kept    []Bucket `json:"kept"`    // quotas, which are cleared only when named
}

// Used reports whether the bucket lacks any units or is banned.
func (b Bucket) Used() bool { return b.Remaining < b.Capacity || b.Refused }

// Usage reads a client's buckets: those of the named limits or, with none, all.
func (a API) Usage(ctx context.Context, client string, limits []string) (Usage, error) {
	return callJSON[Usage](ctx, a, apiRequest{method: http.MethodGet, path: []string{"clients", client}, query: url.Values{"limit": limits}})
}

// Reset clears a client's buckets: those of the named limits or, with none, all but quotas.
func (a API) Reset(ctx context.Context, client string, limits []string) (Reset, error) {
	return callJSON[Reset](ctx, a, apiRequest{method: http.MethodDelete, path: []string{"clients", client}, query: url.Values{"limit": limits}})
}

func bucketRoutes(o Options) routes {
	return routes{
		"GET /api/clients/{client...}":    answerJSON(http.StatusOK, bucketHandlers(o).usage),
		"DELETE /api/clients/{client...}": answerJSON(http.StatusOK, bucketHandlers(o).reset),
	}
}

type bucketHandlers Options

func (h bucketHandlers) usage(r *http.Request) (Usage, error) {
	table := h.Proxy.Table()
	charges, _, err := requestedCharges(table, r)
	if err != nil {
		return Usage{}, err
	}
	buckets, err := readBuckets(charges, h.Limiter.Peek)
	if err != nil {
		return Usage{}, err
	}
	u := Usage{Subject: h.describe(table, clientOf(r), slices.ContainsFunc(buckets, Bucket.Used)), Buckets: buckets}
	if u.Kind != KindGlobal && !u.Exempt {
		u.Shared = h.refusingEveryone(table)
	}
	for _, b := range u.Shared {
		u.note("The limit %s, which everyone shares, refuses now. It belongs to the client global.", b.Limit)
	}
	if u.Local = !h.Limiter.Stats().Up; u.Local {
		u.note("Redis is down: these may be the counts of that instance alone.")
	}
	return u, nil
}

func (h bucketHandlers) refusingEveryone(table *policy.Table) (refusing []Bucket) {
	shared := slices.DeleteFunc(table.Buckets(string(KindGlobal)), func(c policy.Charge) bool { return c.Client != "" || c.Rule.Shadow })
	buckets, _ := readBuckets(shared, h.Limiter.Peek) // the client's own buckets are worth showing without them
	for _, b := range buckets {
		if b.Refused {
			refusing = append(refusing, b)
		}
	}
	return refusing
}

func (h bucketHandlers) reset(r *http.Request) (Reset, error) {
	table := h.Proxy.Table()
	charges, named, err := requestedCharges(table, r)
	if err != nil {
		return Reset{}, err
	}
	// A quota is often what a customer is billed by, and the store holds its only copy.
	var toClear, toKeep policy.Charges
	for _, c := range charges {
		if !named && c.Limit.Spec().Algorithm == limit.Quota {
			toKeep = append(toKeep, c)
		} else {
			toClear = append(toClear, c)
		}
	}
	kept, err := readBuckets(toKeep, h.Limiter.Peek)
	if err != nil {
		return Reset{}, err
	}
	cleared, err := h.clear(toClear, r.RemoteAddr)
	if err != nil {
		return Reset{}, fmt.Errorf("%w; this instance's own counts are cleared, so repeat the reset once Redis is back", err)
	}
	subject := h.describe(table, clientOf(r), slices.ContainsFunc(slices.Concat(cleared, kept), Bucket.Used))
	if len(charges) == 0 || subject.unfounded {
		return Reset{}, &ProblemError{Status: http.StatusNotFound, Detail: "there is no bucket to reset. " + strings.Join(subject.Notes, " ")}
	}
	return Reset{subject, cleared, kept}, nil
}

// clear resets the buckets, and logs what they held.
func (h bucketHandlers) clear(charges policy.Charges, by string) ([]Bucket, error) {
	cleared, err := readBuckets(charges, h.Limiter.Reset)
	for _, b := range cleared {
		if b.Used() {
			// A warning, so that the record survives log.level: warn.
			h.Log.Warn("bucket reset", zap.String("client", b.Client), zap.String("limit", b.Limit), zap.String("route", b.Route),
				zap.Int64("capacity", b.Capacity), zap.Int64("remaining", b.Remaining), zap.Bool("banned", b.Banned),
				zap.Float64("reset_seconds", b.ResetSeconds), zap.String("by", by))
		}
	}
	if err == nil {
		for _, c := range charges {
			h.Bans.Forget(c.Charge)
		}
	}
	return cleared, err
}

func clientOf(r *http.Request) string { return strings.TrimSpace(r.PathValue("client")) }

// requestedCharges returns the buckets of r's client; named says that ?limit=
// narrowed them. The client's text may be a secret, so no error repeats it.
func requestedCharges(table *policy.Table, r *http.Request) (charges policy.Charges, named bool, _ error) {
	client := clientOf(r)
	if client == "" {
		return nil, false, &ProblemError{Status: http.StatusBadRequest, Detail: "name a client: an address, a key's id or another per value"}
	}
	// A mistyped parameter must not widen a reset to every limit.
	query, err := url.ParseQuery(r.URL.RawQuery)
	names := query["limit"]
	if delete(query, "limit"); err != nil || len(query) > 0 {
		return nil, false, &ProblemError{Status: http.StatusBadRequest, Detail: "the only query parameter is limit=NAME"}
	}
	charges = table.Buckets(client)
	if len(names) == 0 {
		return charges, false, nil
	}
	for _, name := range names {
		if !slices.ContainsFunc(charges, func(c policy.Charge) bool { return c.Limit.Name() == name }) {
			return nil, false, noSuchBucket(table, name)
		}
	}
	return slices.DeleteFunc(charges, func(c policy.Charge) bool { return !slices.Contains(names, c.Limit.Name()) }), true, nil
}

func noSuchBucket(table *policy.Table, name string) error {
	var names []string
	for _, rule := range table.Config().Rules {
		names = append(names, rule.Limit.Name())
	}
	slices.Sort(names)
	detail := fmt.Sprintf("the limit %q keeps no bucket for this client; see its per setting", name)
	if !slices.Contains(names, name) {
		detail = fmt.Sprintf("there is no limit %q; the limits are %q", name, names)
	}
	return &ProblemError{Status: http.StatusNotFound, Detail: detail}
}

// readBuckets runs Peek or Reset and describes the states that it returns. A
// Reset that fails in part returns both buckets and an error.
func readBuckets(charges policy.Charges, read func([]limit.Charge) ([]limit.State, error)) (_ []Bucket, problem error) {
	err := charges.Read(read)
	if err != nil {
		problem = &ProblemError{Status: http.StatusServiceUnavailable, Detail: err.Error()}
	}
	buckets := make([]Bucket, 0, len(charges))
	for _, c := range charges {
		if !c.Asked {
			continue
		}
		spec := c.Limit.Spec()
		buckets = append(buckets, Bucket{
			Limit:        spec.Name,
			Route:        c.Scope,
			Client:       c.Client,
			Algorithm:    spec.Algorithm.String(),
			Description:  c.Limit.Describe(),
			Shadow:       spec.Shadow,
			Capacity:     c.Limit.Capacity() + c.State.Granted,
			Unlimited:    c.Limit.Unlimited(),
			Remaining:    c.State.Remaining,
			Refused:      c.State.Refused,
			Banned:       c.State.Banned,
			ResetSeconds: c.State.Reset.Seconds(),
		})
	}
	return withoutUnusedDuplicates(buckets), problem
}

// withoutUnusedDuplicates drops an unused bucket when its limit has another in the
// list. Those arise as one text can name several clients: an address, and a header that holds it.
func withoutUnusedDuplicates(buckets []Bucket) []Bucket {
	type bucketName struct{ limit, route string }
	listed := map[bucketName]bool{}
	for _, b := range buckets {
		if b.Used() {
			listed[bucketName{b.Limit, b.Route}] = true
		}
	}
	return slices.DeleteFunc(buckets, func(b Bucket) bool {
		name := bucketName{b.Limit, b.Route}
		duplicate := listed[name] && !b.Used()
		listed[name] = true
		return duplicate
	})
}
