package logformat

import (
	"strings"
	"testing"
)

var layouts = []struct{ layout, line, want string }{
	{
		`$time_local $request $status $http_x_forwarded_for $upstream_response_time $request_time`,
		`02/Jan/2026:15:04:05 +0000 GET /a HTTP/1.1 200 192.0.2.1, 10.0.0.1 1.000, 0.500 : 0.250 2.000`,
		`15:04:03 192.0.2.1>10.0.0.1 "" GET "/a" 200 -1B 1.75s [{X-Forwarded-For 192.0.2.1, 10.0.0.1}]`,
	},
	{
		`$msec\t${remote_addr}\t$request_method\t$scheme://$host$request_uri\t$cookie_SID\t$http_x_tenant`,
		"1767366245.250\t2001:db8::7\tPUT\thttps://example.com/a?b\t7\t",
		`15:04:05.25 2001:db8::7 "example.com" PUT "/a?b" 0 -1B untimed [{Cookie SID=7}]`,
	},
	{
		`$host | $remote_addr | $time_iso8601 | $request_method $uri $args | $bytes_sent`,
		`web-1 | example.com | 192.0.2.7 | 2026-01-02T15:04:05+00:00 | GET /caf\xC3\xA9 q=1 | 90`,
		`15:04:05 192.0.2.7 "example.com" GET "/caf%C3%A9?q=1" 0 90B untimed []`,
	},
	{
		"log_format main \"$remote_addr $proxy_protocol_addr \" # the peer's first\r\n  '[$time_local] \"$request_method $uri$is_args$args\"';",
		`10.0.0.1 192.0.2.7 ` + testTime + ` "GET /a?b"`,
		`15:04:05 192.0.2.7 "" GET "/a?b" 0 -1B untimed []`,
	},
	{`$remote_addr [$time_local] "$request"`, `192.0.2.7 ` + testRequest, errLayout.Error()},
	{`$remote_addr [$time_local] "$request"`, `web-1 192.0.2.7 ` + testTime + ` "GET /"`, errClient.Error()},
	{`$http_x_forwarded_for [$time_local] "$request"`, `- ` + testTime + ` "GET /"`, errClient.Error()},
}

func mustLayout(t testing.TB, text string) *Layout {
	t.Helper()
	layout, err := ParseLayout(text)
	if err != nil && text != "" {
		t.Fatalf("%s: %v", text, err)
	}
	return layout
}

func TestLayouts(t *testing.T) {
	for _, c := range layouts {
		wantRead(t, mustLayout(t, c.layout), c.line, c.want)
	}
}

func TestBadLayoutsSayWhatTheyLack(t *testing.T) {
	for text, want := range map[string]string{
		` -  [] ""`:                               "single quotes",
		`%h %l %u %t "%r"`:                        "no nginx variable",
		`$msec $request`:                          "needs the client",
		`$remote_addr $request`:                   "needs the time",
		`$remote_addr $msec $request_uri`:         "needs the request",
		`$remote_addr$remote_port $msec $request`: "nothing separates $remote_addr from $remote_port",
	} {
		if _, err := ParseLayout(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
