package logformat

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
	{"underscore", `a_b - - ` + testRequest, `15:04:05 a_b "" GET "/a" 200`},
	{"container's name", `3f2a_b - - ` + testRequest, `15:04:05 3f2a_b "" GET "/a" 200`},
	{"no status", `192.0.2.7 - - ` + testTime + ` "GET /a HTTP/1.1" - -`, `15:04:05 192.0.2.7 "" GET "/a" 0`},
	{"ISO time with no colon in its zone", `192.0.2.7 - - [2026-01-02T15:04:05+0100] "GET /a HTTP/1.1" 200 1`, `14:04:05 192.0.2.7 "" GET "/a" 200`},
	{"list", `198.51.100.1, unknown,192.0.2.7 - - ` + testRequest, `15:04:05 198.51.100.1, unknown>192.0.2.7 "" GET "/a" 200`},
	{"virtual host and list", `example.com 192.0.2.1, 10.0.0.1 - - ` + testRequest, `15:04:05 192.0.2.1>10.0.0.1 "example.com" GET "/a" 200`},
	{"absolute target", `192.0.2.7 - - ` + testTime + ` "GET http://example.com?a HTTP/1.1" 200 1`, `15:04:05 192.0.2.7 "example.com" GET "http://example.com?a" 200`},
	{"Sluice", testJSON, `15:04:05.25 2001:db8::7 "api.example" POST "/v1?q=\"x\"" 429 acme`},
}

var unreadableLines = []struct {
	text string
	want error
}{
	{" \r\n", ErrNoRequest},
	{`{"level":"info","ts":"2026-01-02T15:04:06.000Z","msg":"listening","addr":[1]}`, ErrMessage},
	{"\x00\x01\xff", errFormat},
	{`2026/01/02 15:04:05 [error] 7#7: open() "/x" failed`, errFormat},
	{`{"remote_addr":"192.0.2.7"}`, ErrOtherJSON},
	{testJSON[:len(testJSON)-9], errFormat},
	{strings.Replace(testJSON, `2001:db8::7`, ``, 1), errClient},
	{strings.Replace(testJSON, `1767366245.25`, `1e300`, 1), errTime},
	{strings.Replace(testJSON, `"start"`, `"begin"`, 1), errTime},
	{`- - - ` + testRequest, errClient},
	{`0.2.7 - - ` + testRequest, errClient},
	{`192.0.2.7, unknown - - ` + testRequest, errClient},
	{`web-1 - 192.0.2.7 - - ` + testRequest, errClient},
	{`web-1 nginx 192.0.2.7 - - ` + testRequest, errClient},
	{`web-1 example.com 192.0.2.7 - ` + testRequest, errClient},
	{`example.com - 192.0.2.7 ` + testRequest, errClient},
	{`example.com - - - ` + testRequest, errClient},
	{`10.0.0.1 192.0.2.7 - ` + testRequest, errClient},
	{`access.log:192.0.2.7 - - ` + testRequest, errClient},
	{`192.0.2.7 - ` + testRequest, errClient},
	{`Mar  2 15:04:05 host nginx: message repeated 2 times: [ 192.0.2.7 - - ` + testRequest, errClient},
	{`unix: - - ` + testRequest, errClient},
	{`{"level":"info","msg":"request","ip":"192.0.2.7"}`, ErrOtherJSON},
	{`{"level":"error","ts":1767366245.2,"logger":"http.log.error","msg":"EOF","request":{"remote_ip":"192.0.2.7","method":"GET","uri":"/"},"status":502}`, ErrOtherJSON},
	{`192.0.2.7:5000 [02/Jan/2026:15:04:05.125] db db/s1 0/0/5007 212 -- 0/0/0/0/3 0/0`, errFormat},
	{`unix:1 [02/Jan/2026:15:04:05.125] web app/s1 0/0/0/5/5 200 119 - - ---- 1/1/0/0/0 0/0 "GET / HTTP/1.1"`, errClient},
	{`2026-01-02 15:04:05 GET /a 192.0.2.7 200`, errFormat},
	{`192.0.2.7 - - [] "GET /a HTTP/1.1" 200 1`, errTime},
	{`192.0.2.7 - - [31/Feb/2026:15:04:05 +0000] "GET /a HTTP/1.1" 200 1`, errTime},
	{`192.0.2.7 - - [02/Jan/9999:15:04:05 +0000] "GET /a HTTP/1.1" 200 1`, errTime},
	{`192.0.2.7 - - ` + testTime + ` "GET /a HT`, errRequest},
	{`192.0.2.7 - - ` + testTime + ` "GET /a\"`, errRequest},
	{`192.0.2.7 - - ` + testTime + ` "GET /a HTTP/1.1" 20`, errStatus},
	{`192.0.2.7 - - ` + testTime + ` "GET /a HTTP/1.1" 2x0 1`, errStatus},
}

// brief writes the fields that every format has.
func brief(r *Request) string {
	client := r.Name
	if r.Addr.IsValid() {
		client = strings.TrimPrefix(r.Forwarded+">", ">") + r.Addr.String()
	}
	at := time.UnixMicro(r.At).UTC().Format("15:04:05.999999")
	return strings.TrimSpace(fmt.Sprintf("%s %s %q %s %q %d %s", at, client, r.Host, r.Method, r.Target, r.Status, r.KeyID))
}

// read returns all that is read from each line of a log, or why it is not.
func read(layout *Layout, log string) string {
	p := Parser{Layout: layout}
	var lines []string
	for line := range strings.Lines(log) {
		var r Request
		switch err := p.Parse(line, &r); {
		case err == nil && r.Duration == Unknown:
			lines = append(lines, fmt.Sprintf("%s %dB untimed %v", brief(&r), r.Bytes, r.Headers))
		case err == nil:
			lines = append(lines, fmt.Sprintf("%s %dB %v %v", brief(&r), r.Bytes, r.Duration, r.Headers))
		case !errors.Is(err, ErrNoRequest):
			lines = append(lines, err.Error())
		}
	}
	return strings.Join(lines, "\n")
}

func wantRead(t *testing.T, layout *Layout, log, want string) {
	t.Helper()
	if got, want := read(layout, log), strings.TrimSpace(want); got != want {
		t.Errorf("%.300s\ngot\n%s\nwant\n%s", log, got, want)
	}
}

func TestReadableLines(t *testing.T) {
	var p Parser // shared, as its cache is by the lines of a log
	for _, c := range readableLines {
		var r Request
		if err := p.Parse(c.text, &r); err != nil || brief(&r) != c.want {
			t.Errorf("%s: got %s, %v; want %s", c.name, brief(&r), err, c.want)
		}
	}
}

func TestUnreadableLines(t *testing.T) {
	for _, c := range unreadableLines {
		if err := new(Parser).Parse(c.text, new(Request)); !errors.Is(err, c.want) {
			t.Errorf("%q: got %v, want %v", c.text, err, c.want)
		}
	}
}

func TestDurationAtTheEndOfACombinedLine(t *testing.T) {
	for extra, want := range map[string]string{
		``:                                 `15:04:05 untimed`,
		`9.250`:                            `15:03:55.75 9.25s`,
		`0.250`:                            `15:04:05 250ms`,
		`"192.0.2.1" "2.000"`:              `15:04:03 2s`,
		`412 2.000 [app-80] [] 5 1.900`:    `15:04:03 2s`,
		`rt=2.000 uct="0.001" urt="1.500"`: `15:04:03 1.5s`,
		`7 "app@file" "http://app" 2010ms`: `15:04:05 2.01s`,
		`2000000 1767366245.250 3.14`:      `15:04:05 untimed`,
	} {
		at, duration, _ := strings.Cut(want, " ")
		wantRead(t, nil, `192.0.2.7 - - `+testRequest+` "-" "a 5.000 b" `+extra, at+` 192.0.2.7 "" GET "/a" 200 512B `+duration+` [{User-Agent a 5.000 b}]`)
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range readableLines {
		f.Add(c.text, "")
	}
	for _, c := range unreadableLines {
		f.Add(c.text, "")
	}
	for _, c := range fixtures {
		f.Add(fixture(f, c.file), c.layout)
	}
	for _, c := range layouts {
		f.Add(c.line, c.layout)
	}
	for _, prefix := range testPrefixes {
		f.Add(prefix+readableLines[1].text, "")
	}
	f.Fuzz(func(t *testing.T, log, layoutText string) {
		layout, _ := ParseLayout(layoutText)
		p := Parser{Layout: layout}
		var r Request
		for line := range strings.Lines(log) {
			if p.Parse(line, &r) != nil {
				continue
			}
			if r.At <= 0 || r.At >= latest || r.Addr.IsValid() == (r.Name != "") || r.Bytes < Unknown || r.Duration < Unknown || r.Duration > maxDuration {
				t.Fatalf("%q was read as %+v", line, r)
			}
		}
	})
}
