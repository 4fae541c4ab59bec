package condition

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"sluice/proxy/identity"
	"sluice/proxy/request/requesttest"
)

var parsers = map[string]func(string) (Condition, error){
	"host": ParseHost, "method": ParseMethod, "path": ParsePath, "user_agent": ParseUserAgent,
	"header": ParseHeader, "query": ParseQuery, "cookie": ParseCookie, "asn": ParseASN, "country": ParseCountry,
}

// parse reads "FIELD VALUE".
func parse(text string) (Condition, error) {
	field, value, _ := strings.Cut(text, " ")
	return parsers[field](value)
}

// test takes a request as "METHOD target", and then one header a line.
func test(t rapid.TB, condition, text string) Result {
	c, err := parse(condition)
	if err != nil {
		t.Fatal(err)
	}
	var s Subject
	s.Reset(requesttest.Parse(text), &identity.Client{})
	return c.Test(&s)
}

func TestFields(t *testing.T) {
	for condition, requests := range map[string][3][]string{ // never, sometimes, always
		"path /api": {
			{"GET /apiary", "GET /", "GET /x/api", "GET /?/api"},
			{"GET /API", "GET //api", "GET /%61pi", "GET /api;x", `GET /api\x`, "GET /./api", "GET /api%2Fx", "GET /;x/api"},
			{"GET /api", "GET /api/", "GET /api/A%20b;c//d?x", "GET http://host/api"},
		},
		"path *.php":           {{"GET /a.phpx", "GET /?a.php"}, {"GET /a.PHP", "GET /a;.php", "GET /a.php;x"}, {"GET /a/b.php", "GET /a.php/b"}},
		"path /wiki/Special:*": {{"GET /wiki/Special"}, {"GET /wiki/special:x"}, {"GET /wiki/Special:Random", "GET /wiki/Special%3ARandom/x"}},
		"path /café/":          {{"GET /cafe"}, {"GET /CAF%C3%89"}, {"GET /caf%C3%A9"}},
		"path /x":              {{"GET /" + strings.Repeat("a", 60_000)}, {"GET /" + strings.Repeat(`;%61\%2F`, 6000)}, nil},
		"host *.example.com":   {{"GET /\nHost: example.com", "GET /\nHost: aexample.com"}, nil, {"GET /\nHost: A.b.Example.com.:80"}},
		"method GET": {
			{"POST /"},
			{"get /", "POST /\nX_HTTP_Method_Override: get", "GET /\nX-Http-Method: PUT", "OPTIONS /\nOrigin: o\nAccess-Control-Request-Method: GET"},
			{"GET /", "HEAD /"},
		},
		"user_agent GPTBot": {
			{"GET /", "GET /\nUser-Agent: GPT"},
			{"GET /\nUser-Agent: x\nUser-Agent: GPTBot", "GET /\nUser_Agent: GPTBot"},
			{"GET /\nUser-Agent: Mozilla (gptbot/1)"},
		},
		"header X-Tier=gold*": {
			{"GET /", "GET /\nX-Tier: old"},
			{"GET /\nX-Tier: GOLD", "GET /\nX_Tier: gold", "GET /\nX-Tier: tin, gold", "GET /\nX-Tier: gold\nX-Tier: tin"},
			{"GET /\nx-tier: golden"},
		},
		"query diff": {{"GET /?a=diff", "GET /?diffs"}, {"GET /?DIFF", "GET /?a;diff", "GET /?diff[]=1", "GET /?+diff", "GET /?diff%00x", "GET /?a#&diff"}, {"GET /?diff", "GET /?a&%64iff=1"}},
		"query action=history": {
			{"GET /?action=view", "GET /?action"},
			{"GET /?action=HISTORY", "GET /?action=history&action=view", "GET /?action=history;x", "GET /?action=history+"},
			{"GET /?action=%68istory"},
		},
		"query title=Special:*": {nil, nil, {"GET /?title=%53pecial%3AX%zz"}},
		"query wp_name":         {nil, {"GET /?wp.name", "GET /?wp+name", "GET /?wp[name"}, nil},
		"cookie id=7":           {{"GET /\nCookie: xid=7"}, {"GET /\nCookie: id=%37", "GET /\nCookie: ID=7", "GET /\nCookie: id=7; id=8"}, {"GET /\nCookie: a=1; id=7"}},
	} {
		for want, texts := range requests {
			for _, text := range texts {
				if got := test(t, condition, text); got != Result(want) {
					t.Errorf("%s, on %.80q: got %d, want %d", condition, text, got, want)
				}
			}
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"path api": "write /api", "path ^/a": "regular expression", "path /a?b": "name it in query", "path /100%": "%25",
		"user_agent *bot*": "just the text", "header a b=secret": "NAME=PATTERN", "query =x": "NAME=PATTERN", "query ?diff": "NAME=PATTERN",
		"host a.com:80": "leave out", "method GET POST": "not a method", "asn x": "AS64500", "country Germany": "two letters", "country uk": "write GB",
	} {
		if _, err := parse(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestWordsHideSecrets(t *testing.T) {
	header, _ := ParseHeader("X-Token=secret")
	c := Any{All{IP([]netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")}), header}, withMethod("PUT")}
	if HideValues(c); c.String() != "(ip 192.0.2.0/24 and header X-Token=***) or method PUT" || len(Places(c)) != 1 {
		t.Errorf("got %s, which reads %v", c, Places(c))
	}
}

// A plainRequest is what a client means, before it chooses a spelling.
type plainRequest struct {
	method, agent           string
	segments                []string
	query, headers, cookies [][2]string
}

func drawPlain(t *rapid.T) plainRequest {
	pairs := func(label string, names ...string) [][2]string {
		pair := rapid.Custom(func(t *rapid.T) [2]string {
			return [2]string{rapid.SampledFrom(names).Draw(t, "name"), rapid.SampledFrom([]string{"history", "view", "His"}).Draw(t, "value")}
		})
		return rapid.SliceOfNDistinct(pair, 0, 2, func(p [2]string) string { return p[0] }).Draw(t, label)
	}
	return plainRequest{
		method:   rapid.SampledFrom([]string{"GET", "POST"}).Draw(t, "method"),
		agent:    rapid.SampledFrom([]string{"a GPTBot", "curl"}).Draw(t, "agent"),
		segments: rapid.SliceOfN(rapid.SampledFrom([]string{"wiki", "Special:Log", "a.php", "api", "x"}), 1, 3).Draw(t, "segments"),
		query:    pairs("query", "action", "diff", "a"), headers: pairs("headers", "X-Mode", "X-Other"), cookies: pairs("cookies", "mode", "b"),
	}
}

// spell writes the request. With a nil t that is the plain spelling, and otherwise one that
// some backend reads as the same request.
func (p plainRequest) spell(t *rapid.T) string {
	pick := func(options ...string) string {
		if t == nil {
			return options[0]
		}
		return rapid.SampledFrom(options).Draw(t, "spelling")
	}
	recase := func(s string) string { return pick(s, s, strings.ToUpper(s), strings.ToLower(s)) }
	escape := func(s string) string { return pick(s, s, fmt.Sprintf("%%%02x%s", s[0], s[1:])) }
	text := recase(p.method) + " "
	parameter := ""
	for i, segment := range p.segments {
		separator := "/"
		if i > 0 && parameter == "" {
			separator = pick("/", "/", `\`, "%2F", "%5c")
		}
		parameter = pick("", "", ";x", ";.php", "%3Bapi")
		text += separator + pick("", "", "/", "./", ";/") + escape(recase(segment)) + parameter
	}
	separator := "?"
	for _, q := range p.query {
		decoy := pick("", "", q[0]+"=view&")
		text += separator + decoy + escape(recase(q[0])) + pick("", "", "[]") + "=" + escape(recase(q[1]))
		separator = pick("&", "&", ";")
	}
	text += pick("", "\nUser-Agent: decoy") + "\nUser-Agent: " + recase(p.agent)
	for _, h := range p.headers {
		text += pick("", "\n"+h[0]+": view") + "\n" + pick(h[0], strings.ReplaceAll(h[0], "-", "_")) + ": " + pick("", "decoy, ") + recase(h[1])
	}
	for _, c := range p.cookies {
		text += "\nCookie: " + pick("", c[0]+"=view; ") + recase(c[0]) + "=" + pick(escape(recase(c[1])), `"`+c[1]+`"`)
	}
	return text
}

func TestNoRespellingEscapesAWhenOrGainsAnUnless(t *testing.T) {
	conditions := []string{
		"path /wiki/Special:*", "path *.php", "path /api", "path /wiki/api", "path /*/api", "method POST", "user_agent gptbot",
		"query diff", "query action=history", "query action=his*", "header X-Mode", "header X-Mode=history", "cookie mode", "cookie mode=hist*",
	}
	rapid.Check(t, func(t *rapid.T) {
		plain := drawPlain(t)
		for range 10 {
			respelled := plain.spell(t)
			for _, condition := range conditions {
				before, after := test(t, condition, plain.spell(nil)), test(t, condition, respelled)
				if before == Always && after == Never || before == Never && after == Always {
					t.Fatalf("%s: %d on %q, but %d on %q", condition, before, plain.spell(nil), after, respelled)
				}
			}
		}
	})
}
