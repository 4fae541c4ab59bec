package policy

import (
	"testing"

	"sluice/proxy/identity"
)

func TestPassLiftsNoOtherLimitWithTheSameSources(t *testing.T) {
	for per, payer := range map[string]string{"global": "", "route": "", "network": "192.0.2.0/24"} {
		lifted := NewRule(bucket(t, "lifted").Limit, RuleSpec{Per: sourcesOf(t, per), Challenge: true})
		table := tableOf(t, Config{Routes: routesOf([]flatRoute{{Name: "r", Rules: []*Rule{lifted, bucket(t, "other", per)}}})})
		r := requestOf("GET /")
		client := table.Addresses().Identify(r)
		client.Pass = identity.Pass{Name: "pass:1"}
		var m Match
		table.MatchFrom(client, r, &m)
		if first, second := m.Charges[0].Client, m.Charges[1].Client; first != "pass:1" || second != payer {
			t.Errorf("per %s: %q and %q pay, want the pass and %q", per, first, second, payer)
		}
	}
}
