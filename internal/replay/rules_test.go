package replay

import (
	"fmt"
	"strings"
	"testing"

	"sluice/internal/replay/accesslog"
	"sluice/internal/replay/logformat"
)

// ownLine returns a line of Sluice's own log, with more fields at its end.
func ownLine(status int, fields string) string {
	return fmt.Sprintf(`{"msg":"request","start":1772463845.25,"method":"GET","target":"/","addr":"192.0.2.7","status":%d%s}`+"\n", status, fields)
}

func TestConditionsAndNetworksTakePart(t *testing.T) {
	t.Parallel()
	const yaml = `
clients: {block: [{user_agent: Bytespider}]}
limits: [{name: a, rate: 1/min, per: network, when: {user_agent: gptbot}, unless: {ip: 192.0.2.9}}]
routes: [{backend: demo, limits: [a]}]
`
	var text string
	for _, from := range []string{"192.0.2.1 GPTBot/1", "192.0.2.2 GPTBot/1", "192.0.2.9 GPTBot/1", "192.0.2.3 Browser", "198.51.100.1 GPTBot/1", "192.0.2.4 Bytespider"} {
		client, agent, _ := strings.Cut(from, " ")
		text += strings.Replace(combined(client, 0, agent, "0.001"), ":00 ", ":00.5 ", 1)
	}
	report := replayTexts(t, yaml, text)
	equal(t, "totals", report.Totals, Totals{Requests: 6, Allowed: 4, Refused: 1, Other: 1, Blocked: 1})
	equal(t, "refused", hardestHitNames(report), []string{"192.0.2.0/24"})
	equal(t, "the description has the condition", strings.Contains(report.Limits[0].Description, "unless"), true)
	equal(t, "notes", report.Notes, []string{})
}

func TestNotesNameTheRulesThatALogCannotTest(t *testing.T) {
	t.Parallel()
	const yaml = `
clients: {exempt: [{header: X-Internal}]}
limits:
  - {name: members, rate: 1/s, when: [{cookie: session}, {query: diff}]}
  - {name: guesses, rate: 1/s, per: "body:user", challenge: true}
  - {name: tokens, rate: 9/s, cost_from: "json:usage.total"}
  - {name: work, rate: 9/s, cost_from: time}
routes: [{backend: demo, limits: [members, guesses, tokens, work]}]
`
	report := replayTexts(t, yaml, strings.Repeat(ownLine(200, ""), 2))
	for _, text := range []string{
		"A condition of clients.block or clients.exempt reads header:X-Internal, which",
		"A condition of members reads cookie:session, which",
		"guesses is per body:user, which",
		"guesses has a challenge",
		"tokens takes its cost from json:usage.total, which the log does not give for 2 requests",
		"work takes its cost from time",
	} {
		wantNote(t, report, text)
	}
	equal(t, "notes", len(report.Notes), 6)
}

func TestCountOnFollowsTheLoggedStatus(t *testing.T) {
	t.Parallel()
	yaml := oneLimit("rate: 1/min, burst: 2, count_on: [404]")
	report := replayTexts(t, yaml, strings.Repeat(ownLine(200, ""), 30)+ownLine(404, "")+ownLine(200, "")+ownLine(404, "")+ownLine(200, ""))
	equal(t, "refused and burst", []int64{report.Refused, report.Limits[0].SmallestBurst.All}, []int64{1, 3})

	later := combined("192.0.2.7", 59, "a", "")
	banned := replayTexts(t, oneLimit("rate: 1/s, burst: 2, count_on: [404], ban: 1h"), strings.Repeat(ownLine(404, ""), 2)+later)
	equal(t, "banned", banned.Limits[0].Banned, 1)

	layout, _ := logformat.ParseLayout(`$remote_addr $msec "$request"`)
	log := accesslog.Log{Reader: strings.NewReader(`192.0.2.7 1772463845.250 "GET / HTTP/1.1"`), Layout: layout}
	statusless, err := Run(t.Context(), Options{Table: loadTable(t, yaml), Logs: []accesslog.Log{log}})
	if err != nil {
		t.Fatal(err)
	}
	wantNote(t, statusless, "a depends on the response's status")
}

func TestCostsComeFromTheLine(t *testing.T) {
	t.Parallel()
	line := ownLine(200, `,"units":{"b":1,"a":60},"bytes":40,"duration_ms":30`)
	for source, want := range map[string][]int64{
		"bytes":           {2, 161},
		"time":            {1, 121},
		"[bytes, time]":   {3, 281},
		`"header:X-Cost"`: {3, 241},
	} {
		yaml := oneLimit("rate: 1/min, burst: 100, cost_from: " + source)
		report := replayTexts(t, yaml, strings.Repeat(line, 5))
		equal(t, source+": refused and burst", []int64{report.Refused, report.Limits[0].SmallestBurst.All}, want)
		equal(t, source+": notes", report.Notes, []string{})
	}
	refusal := ownLine(429, `,"limits":["a"],"bytes":900`)
	wantNote(t, replayTexts(t, oneLimit("rate: 1/min, burst: 100, cost_from: bytes"), refusal+line), "does not give for 1 request")
}

func TestLoggedPreflightsSpendNothingFromTheLimit(t *testing.T) {
	t.Parallel()
	caddy := func(method string) string {
		return `{"ts":1772463845.25,"msg":"handled request","request":{"remote_ip":"192.0.2.7","method":"` + method + `","uri":"/",` +
			`"headers":{"Origin":["https://example.org"],"Access-Control-Request-Method":["PUT"]}},"duration":0,"status":200}` + "\n"
	}
	l := replayTexts(t, oneLimit("rate: 1/min"), strings.Repeat(caddy("OPTIONS")+caddy("PUT"), 2)).Limits[0]
	equal(t, "requests, refused and burst", []int64{l.Requests, l.Refused, l.SmallestBurst.All}, []int64{4, 1, 2})
}
