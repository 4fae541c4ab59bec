package answer

import (
	"encoding/json"
	"net/http"

	"sluice/proxy/policy"
)

// usageReport is the body at usage_path.
type usageReport struct {
	KeyID  string       `json:"key_id"`
	Plan   string       `json:"plan"`
	Limits []limitUsage `json:"limits"`
}

type limitUsage struct {
	Name        string `json:"name"`
	Route       string `json:"route,omitempty"`
	Algorithm   string `json:"algorithm"`
	Description string `json:"description"`
	Limit       *int64 `json:"limit"` // null for an unlimited quota, as is Remaining
	Remaining   *int64 `json:"remaining"`
	Used        *int64 `json:"used,omitempty"` // only for an unlimited quota
	Reset       int64  `json:"reset"`          // in seconds
	Banned      bool   `json:"banned,omitempty"`
}

// Usage shows a key's holder the buckets, whose states have been read.
func Usage(m *policy.Match, buckets policy.Charges) Answer {
	report := usageReport{KeyID: string(m.Client.KeyID), Plan: m.Plan, Limits: make([]limitUsage, len(buckets))}
	for i, b := range buckets {
		l := b.Limit
		report.Limits[i] = limitUsage{
			Name: l.Name(), Route: b.Scope, Algorithm: l.Spec().Algorithm.String(), Description: l.Describe(),
			Reset: resetSeconds(&b.State), Banned: b.State.Banned,
		}
		if u := &report.Limits[i]; l.Unlimited() {
			u.Used = new(l.Capacity() - b.State.Remaining)
		} else {
			u.Limit, u.Remaining = new(l.Capacity()+b.State.Granted), new(b.State.Remaining)
		}
	}
	body, _ := json.Marshal(report) // strings and numbers always encode
	return Answer{Status: http.StatusOK, Document: append(body, '\n')}
}
