package replay

import (
	"cmp"

	"sluice/proxy"
)

// A queuedRequest has been matched and waits for its decision.
type queuedRequest struct {
	match  proxy.Match
	at     int64 // Unix microseconds
	status int
	name   string           // the host name that the log has in place of an address
	refund func(i int) bool // refunds, bound once
}

// refunds reports whether the logged status gives charge i back. Only a backend's status can.
func (p *queuedRequest) refunds(i int) bool {
	return p.match.Verdict == proxy.Forward && p.match.Rules[i].Refunds(p.status)
}

// displayName returns a client as the report names it.
func (p *queuedRequest) displayName(client string) string {
	if p.name != "" && client == p.match.Client {
		return p.name
	}
	return client
}

// sender returns who made the request: its key, or else its address.
func (p *queuedRequest) sender() string { return cmp.Or(p.match.KeyID, p.displayName(p.match.Client)) }
