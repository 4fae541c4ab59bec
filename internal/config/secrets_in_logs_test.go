package config

import (
	"strings"
	"testing"

	"sluice/proxy/policy"
	"sluice/proxy/request"
	"sluice/test/testkit"
)

func TestSecretsOfConditionsStayOutOfTheLog(t *testing.T) {
	table := load(t, site(t, `
clients:
  exempt: [{query: monitor=secret}, {query: [debug, "trace=*"]}]
  priority: [{method: GET, query: [a=secret, "vip=secret-*"]}]
limits:
  - {name: history, when: {query: action=history}, unless: {query: bypass=secret}, rate: 1/s}
routes: [{backend: demo, limits: [history]}]
`)).Proxy.Table
	for _, c := range []struct {
		query, logged string
		charges       int
	}{
		{"action=history", "action=history", 1},
		{"action=history&debug=1&trace=2", "action=history&debug=1&trace=2", 0},
		{"action=history&monitor=secret", "action=history&monitor=***", 0},
		{"bypass=secret&action=history", "bypass=***&action=history", 0},
		{"Bypass=secret&action=history", "Bypass=***&action=history", 1},
		{"action=history&vip=secret-7&a=secre", "action=history&vip=***&a=***", 1},
	} {
		logged := table.Mask("/?" + c.query)
		testkit.Equal(t, "the log of "+c.query, logged, "/?"+c.logged)

		var m policy.Match
		table.Match(&request.Request{Method: "GET", Target: "/?" + c.query}, &m)
		testkit.Equal(t, "the charges of "+c.query, len(m.Charges), c.charges)
		table.Match(&request.Request{Method: "GET", Target: logged, Masked: true}, &m)
		testkit.Equal(t, "the replayed charges of "+c.query, len(m.Charges), c.charges)
		if strings.Contains(logged, request.Withheld) {
			table.Match(&request.Request{Method: "GET", Target: logged}, &m)
			testkit.Equal(t, "the charges of a client that sends "+logged, len(m.Charges), 1)
		}
	}
}
