package logformat

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var fixtures = []struct{ file, layout, want string }{
	{"nginx.log", "", `
16:14:19 127.0.0.7 "" GET "/slow?a=1&b=%20" 200 5B untimed [{Referer https://example.org/} {User-Agent Bot/1.0 (a "b")}]
16:14:19 127.0.0.7 "" GET "/q\"x" 200 5B untimed []
16:14:19 127.0.0.7 "" OPTIONS "*" 400 157B untimed []
16:14:19 127.0.0.7 ""  "" 400 157B untimed []`},
	{"nginx-timed.log", "", `
16:14:16.991 127.0.0.7 "" GET "/slow?a=1&b=%20" 200 5B 2.009s [{Referer https://example.org/} {User-Agent Bot/1.0 (a "b")}]
16:14:19 127.0.0.7 "" GET "/q\"x" 200 5B 4ms []
16:14:19 127.0.0.7 "" OPTIONS "*" 400 157B 0s []
16:14:19 127.0.0.7 ""  "" 400 157B 0s []`},
	{"nginx-timed.log", `log_format timed '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent '
		'"$http_referer" "$http_user_agent" "$http_x_forwarded_for" rt=$request_time urt=$upstream_response_time $host $msec';`, `
16:14:17.699 127.0.0.7 "example.com" GET "/slow?a=1&b=%20" 200 5B 2.009s [{Referer https://example.org/} {User-Agent Bot/1.0 (a "b")}]
16:14:19.711 127.0.0.7 "example.com" GET "/q\"x" 200 5B 4ms [{X-Forwarded-For 192.0.2.1, 10.0.0.1}]
16:14:19.718 127.0.0.7 "" OPTIONS "*" 400 157B 0s []
16:14:19.719 127.0.0.7 ""  "" 400 157B 0s []`},
	{"nginx-json.log", `log_format js escape=json '{"t":"$time_iso8601","ip":"$remote_addr","m":"$request_method","u":"$request_uri",'
		'"s":$status,"d":$request_time,"ua":"$http_user_agent","tenant":"$http_x_tenant"}';`, `
16:14:16.991 127.0.0.7 "" GET "/slow?a=1&b=%20" 200 -1B 2.009s [{User-Agent Bot/1.0 (a "b")} {X-Tenant acme}]
16:14:19 127.0.0.7 "" GET "/q\"x" 200 -1B 4ms []
16:14:19 127.0.0.7 ""  "" 400 -1B 0s []
16:14:19 127.0.0.7 ""  "" 400 -1B 0s []`},
	{"apache.log", "", `
16:14:17 127.0.0.7 "example.com:80" GET "/slow?a=1&b=%20" 200 135B untimed [{Referer https://example.org/} {User-Agent Bot/1.0 (a "b")}]
16:14:19 127.0.0.7 "example.com:80" GET "/q\"x" 200 135B untimed []
16:14:19 127.0.0.7 "example.com:80" OPTIONS "*" 200 126B untimed []
16:14:19 127.0.0.7 "example.com:80"  "" 400 448B untimed []`},
	{"haproxy.log", "", `
16:14:17.701 127.0.0.7 "" GET "/slow?a=1&b=%20" 200 119B 2.007s []
16:14:19.715 127.0.0.7 "" GET "/q\"x" 200 119B 5ms []
16:14:19.725 127.0.0.7 "" OPTIONS "*" 200 119B 1ms []
16:14:19.732 127.0.0.7 ""  "" 400 0B 0s []`},
	{"syslog.log", "", `
16:14:19 127.0.0.7 "" GET "/slow?a=1&b=%20" 200 5B untimed [{Referer https://example.org/} {User-Agent Bot/1.0 (a "b")}]
16:14:17.701 127.0.0.7 "" GET "/slow?a=1&b=%20" 200 119B 2.007s []
16:14:17.701 127.0.0.7 "" GET "/slow?a=1&b=%20" 200 119B 2.007s []`},
	{"caddy.log", "", `
JSON that is not a request in a known format
16:14:17.699682 127.0.0.7 "example.com" GET "/slow?a=1&b=%20" 200 5B 2.010462133s [{Referer https://example.org/} {X-Tenant acme} {Connection close} {User-Agent Bot/1.0 (a "b")}]
16:14:19.719725 127.0.0.7 "example.com" GET "/q\"x" 200 5B 3.808011ms [{X-Forwarded-For 192.0.2.1, 10.0.0.1} {Connection close}]`},
	{"traefik.log", "", `
16:14:17.702604 127.0.0.7 "example.com" GET "/slow?a=1&b=%20" 200 5B 2.00991199s [{Referer https://example.org/} {User-Agent Bot/1.0 (a "b")} ` + traefikHeaders + ` {X-Tenant acme}]
16:14:19.718799 192.0.2.1>10.0.0.1 "example.com" GET "/q%22x" 200 5B 3.388745ms [{Cookie s=1} {X-Forwarded-For 192.0.2.1, 10.0.0.1} ` + traefikHeaders + `]
JSON that is not a request in a known format`},
	{"traefik-common.log", "", `
16:14:17 127.0.0.7 "" GET "/slow?a=1&b=%20" 200 5B 2.01s []
16:14:19 127.0.0.7 "" GET "/q%22x" 200 5B 8ms []`},
	{"alb.log", "", `
15:04:05.25 192.0.2.7 "example.com:443" GET "https://example.com:443/a?b=1" 200 1200B 2.048s [{User-Agent Bot/1.0 (a b)}]
15:04:07.999 2001:db8::7 ""  "" 400 272B untimed []`},
	{"iis.log", "", `
15:04:05 192.0.2.7 "" GET "/caf%C3%A9.aspx?b=1+2" 200 -1B 2s [{User-Agent Bot/1.0 (a; +https://example.org/bot)} {Referer https://example.org/?q=a+b}]
15:04:08 fe80::1 "example.com" POST "/a" 404 310B untimed [{X-Forwarded-For 192.0.2.1, 10.0.0.1}]`},
	{"cloudfront.log", "", `
15:04:05.5 192.0.2.7 "example.com" GET "/a%20b?q=%26" 200 1200B 1.5s [{User-Agent Bot/1.0 (a b)} {Cookie s=1}]
15:04:08 2001:db8::7 "example.com" GET "/" 0 0B 2ms [{X-Forwarded-For 192.0.2.1}]`},
}

const traefikHeaders = `{X-Forwarded-Host example.com} {X-Forwarded-Port 80} {X-Forwarded-Proto http} {X-Forwarded-Server vm} {X-Real-Ip 127.0.0.7}`

func fixture(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestLogsOfOtherPrograms(t *testing.T) {
	for _, c := range fixtures {
		wantRead(t, mustLayout(t, c.layout), fixture(t, c.file), c.want)
	}
}

func TestVariantsOfFormats(t *testing.T) {
	const caddy = `{"msg":"handled request","request":{"remote_ip":"10.0.0.1","client_ip":"192.0.2.7","method":"GET","uri":"/","headers":{"Cookie":["REDACTED"]}},"status":0,`
	for line, want := range map[string]string{
		caddy + `"ts":"2026-01-02T16:04:05.500+0100","duration":"250ms"}`: `15:04:05.25 192.0.2.7 "" GET "/" 0 -1B 250ms []`,
		caddy + `"ts":1767366245500.0,"duration":2.5e-1}`:                 `15:04:05.25 192.0.2.7 "" GET "/" 0 -1B 250ms []`,

		`2001:db8::7:443 [02/Jan/2026:15:04:05.125] web~ app/s1 1/20/3/-1/5024 -1 0 - - CH-- 1/1/0/0/0 0/0 "GET https://example.com/cut-sho`: `15:04:05.125 2001:db8::7 "example.com" GET "https://example.com/cut-sho" 0 0B 5s []`,

		strings.Replace(testJSON, `"limits"`, `"user_agent":"a b","referer":"r","bytes":7,"duration_ms":1.5,"units":{"bytes":9},"shadow"`, 1): `15:04:05.25 2001:db8::7 "api.example" POST "/v1?q=\"x\"" 429 acme 7B 1.5ms [{User-Agent a b} {Referer r}]`,
	} {
		wantRead(t, nil, line, want)
	}
}
