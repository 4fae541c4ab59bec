package accesslog

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
)

const (
	testTime    = `[02/Jan/2026:15:04:05 +0000]`
	testRequest = testTime + ` "GET /a HTTP/1.1" 200 512`
	testJSON    = `{"level":"info","ts":"2026-01-02T15:04:06.000Z","msg":"request","start":1767366245.25,"method":"POST",` +
		`"host":"api.example","target":"/v1?q=\"x\"","addr":"2001:db8::7","key_id":"acme","status":429,"limits":["a"]}`
)

var readableLines = []struct{ name, text, want string }{
	{"common", `192.0.2.7 - - ` + testRequest, `15:04:05 192.0.2.7 "" GET "/a" 200`},
	{"combined", `192.0.2.7 - bob ` + testRequest + ` "http://r/" "Agent [1] \"x\""`, `15:04:05 192.0.2.7 "" GET "/a" 200`},
	{"extra fields", `192.0.2.7 - - ` + testRequest + ` "-" "-" "198.51.100.1" rt=0.004`, `15:04:05 192.0.2.7 "" GET "/a" 200`},
	{"cut short after the status", `192.0.2.7 - - ` + testRequest + ` "-" "Mozil`, `15:04:05 192.0.2.7 "" GET "/a" 200`},
	{"virtual host", `example.com:443 192.0.2.7 - - ` + testRequest, `15:04:05 192.0.2.7 "example.com:443" GET "/a" 200`},
	{"virtual host is an address", `203.0.113.1 192.0.2.7 - - ` + testRequest, `15:04:05 192.0.2.7 "203.0.113.1" GET "/a" 200`},
	{"no virtual host", `- 192.0.2.7 - - ` + testRequest, `15:04:05 192.0.2.7 "" GET "/a" 200`},
	{"ident", `192.0.2.7 root - ` + testRequest, `15:04:05 192.0.2.7 "" GET "/a" 200`},
	{"user with spaces", `192.0.2.7 - 198.51.100.1 - [Bob] ` + testRequest, `15:04:05 192.0.2.7 "" GET "/a" 200`},
	{"empty user", `192.0.2.7 - "" ` + testRequest, `15:04:05 192.0.2.7 "" GET "/a" 200`},
	{"IPv6", `2001:db8::7 - - ` + testRequest, `15:04:05 2001:db8::7 "" GET "/a" 200`},
	{"port", `[2001:db8::7]:5000 - - ` + testRequest, `15:04:05 2001:db8::7 "" GET "/a" 200`},
	{"host name", `pc1.example.net - - ` + testRequest, `15:04:05 pc1.example.net "" GET "/a" 200`},
	{"virtual host and host name", `example.com pc1.example.net - - ` + testRequest, `15:04:05 pc1.example.net "example.com" GET "/a" 200`},
	{"time zone", `192.0.2.7 - - [02/Jan/2026:15:04:05 -0330] "GET /a HTTP/1.1" 200 1`, `18:34:05 192.0.2.7 "" GET "/a" 200`},
	{"milliseconds", `192.0.2.7 - - [02/Jan/2026:15:04:05.125 +0000] "GET /a HTTP/1.1" 200 1`, `15:04:05.125 192.0.2.7 "" GET "/a" 200`},
	{"ISO time", `192.0.2.7 - - [2026-01-02T15:04:05+01:00] "GET /a HTTP/2.0" 304 -`, `14:04:05 192.0.2.7 "" GET "/a" 304`},
	{"escapes", `192.0.2.7 - - ` + testTime + ` "GET /\"\\\x22\xC3\xa9\q\x HTTP/1.1" 404 1`, `15:04:05 192.0.2.7 "" GET "/\"\\\"é\\q\\x" 404`},
	{"no protocol", `192.0.2.7 - - ` + testTime + ` "GET /a" 200 1`, `15:04:05 192.0.2.7 "" GET "/a" 200`},
	{"no request", `192.0.2.7 - - ` + testTime + ` "-" 408 -`, `15:04:05 192.0.2.7 ""  "" 408`},
	{"TLS handshake", `192.0.2.7 - - ` + testTime + ` "\x16\x03\x01 \x02" 400 157`, `15:04:05 192.0.2.7 ""  "" 400`},
	{"BOM and CRLF", "\ufeff192.0.2.7 - - " + testTime + " \"GET /a HTTP/1.1\" 200 \r\n", `15:04:05 192.0.2.7 "" GET "/a" 200`},
	{
		"JSON that names fields in a value", `{"msg": "request", "target": "/\",\"status\":500,\"key_id\":\"x\u00e9", "method": "GET", "addr": "192.0.2.7", "status": 200, "start": 1767366245}`,
		`15:04:05 192.0.2.7 "" GET "/\",\"status\":500,\"key_id\":\"xé" 200`,
	},
	{"Sluice", testJSON, `15:04:05.25 2001:db8::7 "api.example" POST "/v1?q=\"x\"" 429 acme`},
}

var unreadableLines = []struct {
	text string
	want error
}{
	{" \r\n", errNoRequest},
	{`{"level":"info","msg":"listening","addr":[1]}`, errNoRequest},
	{"\x00\x01\xff", errFormat},
	{`2026/01/02 15:04:05 [error] 7#7: open() "/x" failed`, errFormat},
	{`{"remote_addr":"192.0.2.7"}`, errFormat},
	{testJSON[:len(testJSON)-9], errFormat},
	{strings.Replace(testJSON, `2001:db8::7`, ``, 1), errClient},
	{strings.Replace(testJSON, `1767366245.25`, `1e300`, 1), errTime},
	{strings.Replace(testJSON, `"start"`, `"begin"`, 1), errTime},
	{`- - - ` + testRequest, errClient},
	{`0.2.7 - - ` + testRequest, errClient},
	{`198.51.100.1, 192.0.2.7 - - ` + testRequest, errClient},
	{`192.0.2.7 - - [] "GET /a HTTP/1.1" 200 1`, errTime},
	{`192.0.2.7 - - [31/Feb/2026:15:04:05 +0000] "GET /a HTTP/1.1" 200 1`, errTime},
	{`192.0.2.7 - - [02/Jan/9999:15:04:05 +0000] "GET /a HTTP/1.1" 200 1`, errTime},
	{`192.0.2.7 - - ` + testTime + ` "GET /a HT`, errRequest},
	{`192.0.2.7 - - ` + testTime + ` "GET /a\"`, errRequest},
	{`192.0.2.7 - - ` + testTime + ` "GET /a HTTP/1.1" 20`, errStatus},
	{`192.0.2.7 - - ` + testTime + ` "GET /a HTTP/1.1" 2x0 1`, errStatus},
}

func (l *line) String() string {
	client := string(l.name)
	if l.addr.IsValid() {
		client = l.addr.String()
	}
	at := time.UnixMicro(l.at).UTC().Format("15:04:05.999999")
	return strings.TrimSpace(fmt.Sprintf("%s %s %q %s %q %d %s", at, client, l.host, l.method, l.target, l.status, l.keyID))
}

func TestReadableLines(t *testing.T) {
	var p parser // shared, as its cache is by the lines of a log
	for _, c := range readableLines {
		var l line
		if err := p.parse([]byte(c.text), &l); err != nil || l.String() != c.want {
			t.Errorf("%s: got %s, %v; want %s", c.name, &l, err, c.want)
		}
	}
}

func TestUnreadableLines(t *testing.T) {
	for _, c := range unreadableLines {
		if err := new(parser).parse([]byte(c.text), new(line)); !errors.Is(err, c.want) {
			t.Errorf("%q: got %v, want %v", c.text, err, c.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range readableLines {
		f.Add([]byte(c.text))
	}
	for _, c := range unreadableLines {
		f.Add([]byte(c.text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if shown := excerpt(text); strings.ContainsFunc(shown, func(r rune) bool { return r < ' ' || r >= 0x7f && r < 0xa0 }) {
			t.Fatalf("the excerpt %q has a control character", shown)
		}
		var p parser
		var first, again line
		if p.parse(text, &first) != nil {
			return
		}
		want := first.String()
		if err := p.parse(text, &again); err != nil || again.String() != want {
			t.Fatalf("read as %s, then as %s, %v", want, &again, err)
		}
		e := packed{}.add(&again, 3, again.at%1e6).unpack(nil, again.at/1e6)[0]
		if e.At != again.at || e.log != 3 || e.Status != again.status || !e.Addr.IsValid() ||
			e.Host != string(again.host) || e.Method != string(again.method) || e.Target != string(again.target) || e.KeyID != string(again.keyID) {
			t.Fatalf("%s was unpacked as %+v", want, e)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for _, c := range []struct{ name, text string }{{"combined", readableLines[1].text}, {"json", strings.ReplaceAll(testJSON, `\"`, "")}} {
		b.Run(c.name, func(b *testing.B) {
			var p parser
			var l line
			text := []byte(c.text)
			b.ReportAllocs()
			for b.Loop() {
				if err := p.parse(text, &l); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
