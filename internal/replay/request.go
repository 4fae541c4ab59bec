package replay

import "sluice/proxy/policy"

// A queuedRequest has been matched and waits for its decision.
type queuedRequest struct {
	match     policy.Match
	at        int64 // Unix microseconds
	status    int
	name      string            // the host name that the log has in place of an address
	boundCost func(i int) int64 // realCost, bound once
}

// realCost settles charge i by the logged status, if that was a backend's.
func (p *queuedRequest) realCost(i int) int64 {
	var ending policy.Ending
	if p.match.Verdict == policy.Forward {
		ending.Status = p.status
	}
	return p.match.Charges[i].RealCost(ending)
}

// displayName returns a client as the report names it.
func (p *queuedRequest) displayName(client string) string {
	if p.name != "" && client == string(p.match.Client.Address) {
		return p.name
	}
	return client
}

// sender returns who made the request: its key, or else its address.
func (p *queuedRequest) sender() string { return p.displayName(p.match.Client.Name()) }
