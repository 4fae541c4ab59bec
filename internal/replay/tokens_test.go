package replay

import "testing"

func TestCustomersKnownOnlyFromTokens(t *testing.T) {
	t.Parallel()
	config := func(plan string) string {
		return `
api_keys: {jwt: {jwks: "https://id.example.com/jwks.json", issuer: i, audience: a, ` + plan + `}}
limits: [{name: a, per: api_key, rate: 1/min}]
plans: [{name: free, limits: [a]}]
routes: [{backend: demo, api_key: required}]
`
	}
	line := ownLine(200, `,"key_id":"acme"`)
	report := replayTexts(t, config("default_plan: free"), line+line)
	equal(t, "on the default plan", report.Totals, Totals{Requests: 2, Allowed: 1, Refused: 1})
	wantNote(t, report, "jwt.default_plan")

	report = replayTexts(t, config("plan_claim: plan"), line+line)
	equal(t, "with a missing plan", report.Totals, Totals{Requests: 2, Other: 2, NoPlan: 2})
	wantNote(t, report, "lacks the customer's plan for 2 requests")
}
