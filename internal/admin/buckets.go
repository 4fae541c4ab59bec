package admin

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"go.uber.org/zap"

	"sluice/limit"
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
	Refused      bool    `json:"refused"` // a request of cost 1 would be
	Banned       bool    `json:"banned"`
	ResetSeconds float64 `json:"reset_seconds"` // until it is whole again or, when Refused, until the wait or ban ends
}

// Usage is the answer to GET /api/clients/{client}.
type Usage struct {
	Buckets []Bucket `json:"buckets"`
	Local   bool     `json:"local,omitzero"` // Redis is down, so the counts may be this instance's alone
}

// Reset is the answer to DELETE /api/clients/{client}.
type Reset struct {
	Cleared []Bucket `json:"cleared"` // as they were before
	Kept    []Bucket `json:"kept"`    // quotas, which are cleared only when named
}

// Used reports whether the bucket lacks any units or is banned.
func (b Bucket) Used() bool { return b.Remaining < b.Capacity || b.Refused }

func (s *Server) serveUsage(w http.ResponseWriter, r *http.Request) {
	charges, _, problem := s.requestedCharges(r)
	if problem != nil {
		problem.write(w)
		return
	}
	buckets, problem := readBuckets(charges, s.limiter.Peek)
	if problem != nil {
		problem.write(w)
		return
	}
	writeJSON(w, Usage{buckets, !s.limiter.Stats().Up})
}

func (s *Server) serveReset(w http.ResponseWriter, r *http.Request) {
	reset, problem := s.reset(r)
	if problem != nil {
		problem.write(w)
		return
	}
	writeJSON(w, reset)
}

func (s *Server) reset(r *http.Request) (Reset, *ProblemError) {
	charges, named, problem := s.requestedCharges(r)
	if problem != nil {
		return Reset{}, problem
	}
	// A quota is often what a customer is billed by, and the store holds its only copy.
	var toClear, toKeep []limit.Charge
	for _, c := range charges {
		if !named && c.Limit.Spec().Algorithm == limit.Quota {
			toKeep = append(toKeep, c)
		} else {
			toClear = append(toClear, c)
		}
	}
	kept, problem := readBuckets(toKeep, s.limiter.Peek)
	if problem != nil {
		return Reset{}, problem
	}
	cleared, problem := readBuckets(toClear, s.limiter.Reset)
	for _, b := range cleared {
		if b.Used() {
			// A warning, so that the record survives log.level: warn.
			s.log.Warn("bucket reset", zap.String("client", b.Client), zap.String("limit", b.Limit), zap.String("route", b.Route),
				zap.Int64("capacity", b.Capacity), zap.Int64("remaining", b.Remaining), zap.Bool("banned", b.Banned),
				zap.Float64("reset_seconds", b.ResetSeconds), zap.String("by", r.RemoteAddr))
		}
	}
	if problem != nil {
		problem.Detail += "; this instance's own counts are cleared, so repeat the reset once Redis is back"
		return Reset{}, problem
	}
	return Reset{cleared, kept}, nil
}

// requestedCharges returns the buckets of r's client; named says that ?limit=
// narrowed them. The client's text may be a secret, so no error repeats it.
func (s *Server) requestedCharges(r *http.Request) (charges []limit.Charge, named bool, _ *ProblemError) {
	client := strings.TrimSpace(r.PathValue("client"))
	if client == "" {
		return nil, false, &ProblemError{Status: http.StatusBadRequest, Detail: "name a client: an address, a key's id or another per value"}
	}
	// A mistyped parameter must not widen a reset to every limit.
	query, err := url.ParseQuery(r.URL.RawQuery)
	names := query["limit"]
	if delete(query, "limit"); err != nil || len(query) > 0 {
		return nil, false, &ProblemError{Status: http.StatusBadRequest, Detail: "the only query parameter is limit=NAME"}
	}
	series := s.monitor.current()
	charges = series.table.Buckets(client)
	if len(names) == 0 {
		return charges, false, nil
	}
	for _, name := range names {
		if !slices.ContainsFunc(charges, func(c limit.Charge) bool { return c.Limit.Name() == name }) {
			return nil, false, noSuchBucket(series, name)
		}
	}
	return slices.DeleteFunc(charges, func(c limit.Charge) bool { return !slices.Contains(names, c.Limit.Name()) }), true, nil
}

func noSuchBucket(s *series, name string) *ProblemError {
	detail := fmt.Sprintf("the limit %q keeps no bucket for this client; see its per setting", name)
	if s.limits[name] == nil {
		detail = fmt.Sprintf("there is no limit %q; the limits are %q", name, slices.Sorted(maps.Keys(s.limits)))
	}
	return &ProblemError{Status: http.StatusNotFound, Detail: detail}
}

// readBuckets runs Peek or Reset, and describes the states that it returns,
// as a Reset that partly fails does too.
func readBuckets(charges []limit.Charge, read func([]limit.Charge) ([]limit.State, error)) (_ []Bucket, problem *ProblemError) {
	states, err := read(charges)
	if err != nil {
		problem = &ProblemError{Status: http.StatusServiceUnavailable, Detail: err.Error()}
	}
	buckets := make([]Bucket, len(states))
	for i, state := range states {
		c := charges[i]
		spec := c.Limit.Spec()
		buckets[i] = Bucket{
			Limit:        spec.Name,
			Route:        c.Scope,
			Client:       c.Client,
			Algorithm:    spec.Algorithm.String(),
			Description:  c.Limit.Describe(),
			Shadow:       spec.Shadow,
			Capacity:     c.Limit.Capacity(),
			Remaining:    state.Remaining,
			Refused:      state.Refused,
			Banned:       state.Banned,
			ResetSeconds: state.Reset.Seconds(),
		}
	}
	return withoutGuesses(buckets), problem
}

// withoutGuesses leaves one untouched bucket for a limit at most. A text can
// stand for several owners, such as an address and a header that holds it.
func withoutGuesses(buckets []Bucket) []Bucket {
	type bucketName struct{ limit, route string }
	listed := map[bucketName]bool{}
	for _, b := range buckets {
		if b.Used() {
			listed[bucketName{b.Limit, b.Route}] = true
		}
	}
	return slices.DeleteFunc(buckets, func(b Bucket) bool {
		name := bucketName{b.Limit, b.Route}
		spare := listed[name] && !b.Used()
		listed[name] = true
		return spare
	})
}
