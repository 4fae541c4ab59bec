//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"sluice/proxy/challenge"
)

const (
	pageSize       = 30_000
	listedNetworks = 500_000
)

// features are the rows that show what a feature costs, against the same config without it.
func features() []row {
	one := []rule{perSecond}
	ten := load{Connections: 64, Clients: 10}
	visitors := load{Connections: 64, Clients: 10_000, Browser: true, Addresses: true, Path: "/wiki/Main_Page?useskin=vector"}
	holders := visitors
	holders.Pass = true
	capped := setup{Limits: one, Trusting: true, MaxInFlight: 1000, Challenge: true}
	completions := load{Connections: 64, Clients: 10_000, Path: "/completion"}
	over, overLoad := rule{Name: "second", Count: 10, Unit: "second"}, load{Connections: 64, Clients: 1, Admits: 10, Browser: true}
	quota := rule{Name: "monthly", Algorithm: "quota", Count: 1_000_000_000, Unit: "month"}
	keyQuota, keyHolders := quota, load{Connections: 64, Clients: tokenHolders}
	keyQuota.Per = "api_key"
	headerQuota := quota
	headerQuota.Per = "header:X-API-Key"
	return []row{
		feature("admin", "The counters behind the metrics and the dashboard, with the heaviest networks, agents and paths.", 0.97,
			side{setup{Limits: one, Trusting: true, Admin: true}, visitors}, side{setup{Limits: one, Trusting: true}, visitors}),
		feature("conditions", "20 conditions, and an ip_file of 500,000 networks.", 0.93,
			side{setup{Limits: one, Trusting: true, Conditions: true}, visitors}, side{setup{Limits: one, Trusting: true}, visitors}),
		feature("cap", "max_in_flight with buffering, never reached, on pages of 30 KB.", 0.95,
			side{setup{Limits: one, MaxInFlight: 1000}, browsing}, side{limits(perSecond), browsing}),
		feature("pass", "Requests with a pass.", 0.95, side{capped, holders}, side{capped, visitors}),
		feature("challenge", "Sending the challenge, against a plain 429.", 0.7,
			side{limits(over.with("challenge: true")), overLoad}, side{limits(over), overLoad}),
		feature("cost", "cost_from: json, on bodies of 4 KB.", 0.8,
			side{limits(quota.with("cost_from: json:usage.total_tokens")), completions}, side{limits(quota), completions}),
		feature("keys", "The same ten API keys in use, out of 100,000 in a file, against out of ten.", 0.95,
			side{setup{Limits: []rule{keyRate}, Keys: manyKeys}, ten}, side{setup{Limits: []rule{keyRate}, Keys: 10}, ten}),
		feature("jwt", "A JWT seen before, against a key: 1,000 clients, RS256.", 0.95,
			side{setup{Limits: []rule{keyRate}, Keys: tokenHolders, JWT: true}, keyHolders}, side{setup{Limits: []rule{keyRate}, Keys: tokenHolders}, keyHolders}),
		feature("history", "Usage history: a quota per api_key, against the same quota per header. Both check the key.", 0.95,
			side{setup{Limits: []rule{keyQuota}, Keys: tokenHolders}, keyHolders}, side{setup{Limits: []rule{headerQuota}, Keys: tokenHolders}, keyHolders}),
		feature("customers", "The same ten API keys in use, out of a million customers in Redis, against out of ten.", 0.95,
			side{setup{Limits: []rule{keyRate}, Keys: manyCustomers, KeysInRedis: true}, ten},
			side{setup{Limits: []rule{keyRate}, Keys: fewCustomers, KeysInRedis: true}, ten}),
		{name: "feature/customers-start", about: "An instance starts with a million customers in Redis.", measure: measureCustomers},
	}
}

// A side is Sluice with or without a feature.
type side struct {
	setup setup
	load  load
}

func feature(name, about string, speed float64, with, without side) row {
	return row{
		name: "feature/" + name, about: about,
		entrants: []entrant{{"with", sluice, with.setup, with.load, false}, {"without", sluice, without.setup, without.load, true}},
		targets:  []target{{"without", speed, 0}},
	}
}

func (r rule) with(setting string) rule {
	r.More = setting
	return r
}

// ipFile lists /24s with an even third byte, among which the load's addresses fall without a hit.
func ipFile(networks int) (file []byte) {
	for i := range networks {
		n := i * 7919 % (126 << 15)
		file = fmt.Appendf(file, "%d.%d.%d.0/24\n", 1+n>>15, n>>7&255, n&127*2)
	}
	return file
}

// completion is a language model's answer of 4 KB.
func completion() []byte {
	return fmt.Appendf(nil, `{"id":"chatcmpl-1","object":"chat.completion","choices":[{"index":0,"message":{"role":"assistant","content":%q},`+
		`"finish_reason":"stop"}],"usage":{"prompt_tokens":200,"completion_tokens":1000,"total_tokens":1200}}`,
		strings.Repeat("She said \"hello\", and went on her way.\n", 92))
}

// earnPass goes over the limit of /gate, and solves the challenge.
func (c *contender) earnPass(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.url+"/gate", nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", browserAccept)
	fetch(c.client, request)
	_, page := fetch(c.client, request)
	pass, ok := challenge.Solve(page)
	if !ok {
		return errors.New("got no challenge")
	}
	c.pass = "; " + challenge.CookieName + "=" + pass
	return nil
}
