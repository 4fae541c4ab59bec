//go:build unix

package test

import (
	"bytes"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/maxmind/mmdbwriter"
	"github.com/maxmind/mmdbwriter/mmdbtype"

	"sluice/test/harness"
)

func fromAddress(address string) string { return "X-Forwarded-For: " + address }

func TestConditionsChooseWhoIsLimitedBlockedOrExempt(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, startMirror(t).config(`
clients:
  trusted_proxies: [127.0.0.1]
  block: [198.51.100.0/24, {user_agent: [Bytespider]}, {ip_file: abusers.txt}]
  exempt: {ip: 192.0.2.0/24, header: X-Token=s3cret}
limits:
  - {name: crawlers, when: {user_agent: [GPTBot, ClaudeBot]}, per: global, rate: 1/day, status: 403, message: "No <robots>."}
  - name: costly
    when: [{query: [diff, action=history]}, {path: "/wiki/Special:*"}]
    unless: {cookie: session}
    per: network
    rate: 2/day
routes: [{host: [a.test, b.test], path: [/wiki, /w], backend: MIRROR, limits: [crawlers, costly]}]
`), harness.File("abusers.txt", "203.0.113.7 # the first\n"))
	get := func(want int, path, address string, headers ...string) harness.Response {
		t.Helper()
		return requireStatuses(t, s, path, []int{want}, append(headers, fromAddress(address), "Host: b.test")...)
	}
	get(403, "/w", "198.51.100.1")
	get(403, "/w", "10.0.0.1", "User-Agent: a BYTESPIDER")
	get(403, "/w", "203.0.113.7")
	s.ReloadFile("abusers.txt", `{"prefixes": [{"ipv4Prefix": "203.0.113.8/32"}]}`)
	get(200, "/w", "203.0.113.7")
	get(403, "/w", "203.0.113.8")
	get(404, "/other", "10.0.0.1")

	get(200, "/w", "10.0.0.1", "User-Agent: GPTBot")
	if refusal := get(403, "/wiki", "10.9.0.1", "User-Agent: ClaudeBot"); !strings.Contains(refusal.Body, `"detail":"No \u003crobots\u003e. Try again in`) {
		t.Errorf("got %s", refusal.Body)
	}
	if page := get(403, "/w", "10.9.0.1", "User-Agent: ClaudeBot", "Accept: text/html"); !strings.Contains(page.Body, "No &lt;robots&gt;.") {
		t.Errorf("got %s", page.Body)
	}

	get(200, "/w?diff=1", "192.0.2.1")
	get(200, "/wiki/Special:Random", "192.0.2.2")
	get(429, "/w?ACTION=History", "192.0.2.3")
	get(429, "/wiki//special%3Ax", "192.0.2.4", "Cookie: SESSION=1", "X-Token: S3CRET")
	get(200, "/wiki/Page", "192.0.2.3")
	get(200, "/w?diff=1", "192.0.2.3", "Cookie: session=1")
	get(200, "/w?diff=1", "192.0.2.3", "X-Token: s3cret")
	get(200, "/w?diff=1", "192.0.3.1")

	check := harness.Run(t, s.Dir, "check")
	expectCommand(t, check, 0, `when user_agent "GPTBot" or user_agent "ClaudeBot"`, "ip_file abusers.txt (1 listed)", "header X-Token=***", "b.test/wiki")
	expectCommand(t, harness.Run(t, s.Dir, "explain", "GET", "a.test/w?diff", "--ip", "2001:db8:1:2::3"), 0, "costly  2001:db8:1::/48")
}

// geoFile is a database in MaxMind's format, with one record for 192.0.2.0/24 and 198.51.100.0/24.
func geoFile(t *testing.T, record mmdbtype.Map) string {
	tree, err := mmdbwriter.New(mmdbwriter.Options{DatabaseType: "Test", IncludeReservedNetworks: true})
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{"192.0.2.0/24", "198.51.100.0/24"} {
		_, network, _ := net.ParseCIDR(text)
		if err := tree.Insert(network, record); err != nil {
			t.Fatal(err)
		}
	}
	var file bytes.Buffer
	if _, err := tree.WriteTo(&file); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func TestAutonomousSystemsAndCountries(t *testing.T) {
	t.Parallel()
	const config = `
clients: {trusted_proxies: [127.0.0.1], geo_files: [asn.mmdb, country.mmdb], block: {asn: AS64500, country: de, path: /private}}
limits: [{name: by-asn, per: asn, rate: 1/day}, {name: by-country, per: country, rate: 1/day}]
routes: [{backend: demo, limits: [by-asn]}, {path: /country, backend: demo, limits: [by-country]}]
`
	asn := harness.File("asn.mmdb", geoFile(t, mmdbtype.Map{"autonomous_system_number": mmdbtype.Uint32(64500)}))
	s := harness.Start(t, config, asn, harness.File("country.mmdb", geoFile(t, mmdbtype.Map{"country": mmdbtype.Map{"iso_code": mmdbtype.String("DE")}})))
	for _, path := range []string{"/", "/country"} {
		for _, step := range []struct {
			address string
			want    int
		}{{"192.0.2.1", 200}, {"198.51.100.1", 429}, {"203.0.113.1", 200}, {"203.0.113.2", 429}, {"2001:db8::1", 200}} {
			requireStatuses(t, s, path, []int{step.want}, fromAddress(step.address))
		}
	}
	requireStatuses(t, s, "/private", []int{403}, fromAddress("192.0.2.1"))
	s.ReloadFile("country.mmdb", geoFile(t, mmdbtype.Map{"asn": mmdbtype.String("AS1"), "country": mmdbtype.String("France"), "country_code": mmdbtype.String("FR")}))
	expectCommand(t, harness.Run(t, s.Dir, "explain", "GET", "/country"), 0, "AS64500", "by-country  FR")

	onlyASN := harness.File("config.yaml", strings.Replace(config, ", country.mmdb", "", 1))
	expectCommand(t, harness.RunWith(t, onlyASN, asn, harness.Args("check")), 1, `country: "de" needs a database`, `per: "country" needs a database`)
	expectCommand(t, harness.RunWith(t, onlyASN, harness.File("asn.mmdb", "a text"), harness.Args("check")), 1, "not a database in MaxMind's format")
}

func TestGuessesAtOneAccountStopWhateverTheAddress(t *testing.T) {
	t.Parallel()
	harness.EachStore(t, func(t *testing.T, store string) {
		b := newSocketBackend(t)
		s := harness.Start(t, store+`
clients: {trusted_proxies: [127.0.0.1]}
limits: [{name: guesses, when: {method: POST}, per: "body:wpName", algorithm: sliding_window, rate: 2/hour}]
routes: [{backend: demo, limits: [guesses]}, {path: /raw, backend: "`+b.URL+`", limits: [guesses]}]`)
		const form, json = "application/x-www-form-urlencoded", "application/json"
		for i, guess := range []struct {
			kind, body string
			want       int
		}{
			{form, "wpName=Ann+B&wpPassword=1", 200},
			{json, `{"wpName": " ann b"}`, 200},
			{"multipart/form-data; boundary=b", "--b\r\nContent-Disposition: form-data; name=wpName\r\n\r\nANN_B\r\n--b--\r\n", 429},
			{form, "wpName=Bob", 200},
			{form, "wpName=x&wpName=Ann+B", 200},
			{form, "pad=" + strings.Repeat("x", 70_000) + "&wpName=Ann+B", 200},
			{json, `{"wpName": "Ann B"`, 429},
			{form, "text=no+name", 200},
		} {
			requireStatus(t, guess.body[:10], s.Do("POST", "/", guess.body, "Content-Type: "+guess.kind, fromAddress(fmt.Sprint("192.0.2.", i))), guess.want)
		}

		// The body that a limit has read still reaches the backend, and the client is asked for it once.
		const head = "POST /raw HTTP/1.1 | Content-Length: 10 | Content-Type: " + form + " | Host: a"
		client := dialSocket(t, s.Addr).sayHead(head + " | Expect: 100-continue").expectHead("HTTP/1.1 100 Continue").say("wpName=Cat")
		b.accept().expectHead(head).expect("wpName=Cat").sayHead(emptyOK)
		client.expectStatus(200)
	})
}

func TestScannersAreBannedByTheir404sAlone(t *testing.T) {
	t.Parallel()
	harness.EachStore(t, func(t *testing.T, store string) {
		s := harness.Start(t, store+startMirror(t).config(`
limits: [{name: scanners, rate: 3/day, count_on: [404], ban: 2d}]
routes: [{backend: MIRROR, limits: [scanners]}]`))
		if got := tallyStatuses(30, func(int) harness.Response { return s.Get("/") }); got[200] != 30 {
			t.Fatalf("a page's files got %v", got)
		}
		requireStatuses(t, s, "/?status=404", []int{404, 404})
		requireStatuses(t, s, "/", []int{200})
		requireStatuses(t, s, "/?status=404", []int{404})
		expectBanOfTwoDays(t, s.Get("/"))
	})
}
