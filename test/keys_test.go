package test

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"sluice/test/harness"
	"sluice/test/redistest"
)

const meteredAPI = `
api_keys: {file: keys.yaml, from: [header:X-API-Key, bearer, query:key], anonymous_plan: visitor, usage_path: /usage}
limits:
  - {name: guests, rate: 1/day, burst: 4}
  - {name: trial, algorithm: quota, rate: 50/year}
  - {name: key-rate, per: api_key, rate: 1/day, burst: 3}
  - {name: yearly, per: api_key, algorithm: quota, rate: 10/year}
plans:
  - {name: visitor, limits: [guests, trial]}
  - {name: free, limits: [key-rate, yearly]}
  - {name: pro, limits: [{name: key-rate, burst: 100}, {name: yearly, rate: 500/year}]}
routes:
  - {path: /, backend: MIRROR}
  - {path: /api, backend: MIRROR, api_key: required}
  - {path: /try, backend: MIRROR, api_key: optional}
`

// acmeKeys has two valid keys and an expired one.
func acmeKeys(plan string) string {
	return fmt.Sprintf(`keys:
  - {id: acme, plan: %[1]s, key: first-s3cret}
  - {id: acme, plan: %[1]s, key: second-s3cret}
  - {id: acme, plan: %[1]s, key: expired-s3cret, expires: 2020-01-01}
`, plan)
}

func TestKeyIsMeteredAcrossRotationAndUpgrade(t *testing.T) {
	t.Parallel()
	harness.EachStore(t, func(t *testing.T, store string) {
		s := harness.Start(t, store+startMirror(t).config(meteredAPI), harness.File("keys.yaml", acmeKeys("free")))
		seen := mirroredBy(t, s.Get("/api", "X-API-Key: first-s3cret", "X-Sluice-Plan: pro", "X_Sluice_Key_Id: other", "Connection: X-Sluice-Key-Id"))
		expectFields(t, seen.Header, map[string]string{
			"X-Sluice-Key-Id": "acme", "X-Sluice-Plan": "free", "X_Sluice_Key_Id": "", "X-API-Key": "first-s3cret",
		})
		requireStatuses(t, s, "/api?key=second-s3cret", []int{200})
		refused := requireStatuses(t, s, "/api", []int{200, 429, 429, 429}, "Authorization: Bearer second-s3cret")
		expectLeft(t, refused, "yearly", 7)

		s.ReloadFile("keys.yaml", acmeKeys("pro"))
		upgraded := requireStatuses(t, s, "/api", []int{200}, "X-API-Key: first-s3cret")
		expectLeft(t, upgraded, "yearly", 496)
		expectLeft(t, upgraded, "key-rate", 96)

		usage := requireStatuses(t, s, "/usage", []int{200, 200}, "X-API-Key: first-s3cret")
		for _, want := range []string{
			`{"key_id":"acme","plan":"pro","limits":[{"name":"key-rate",`, `"limit":100,"remaining":94,`,
			`{"name":"yearly","algorithm":"quota","description":"500 each calendar year (UTC)","limit":500,"remaining":496,"reset":`,
		} {
			if !strings.Contains(usage.Body, want) {
				t.Errorf("the usage lacks %s: %s", want, usage.Body)
			}
		}
	})
}

func TestRequestsWithoutAValidKeyAreVisitors(t *testing.T) {
	t.Parallel()
	harness.EachStore(t, func(t *testing.T, store string) {
		backend := startMirror(t)
		s := harness.Start(t, store+backend.config(meteredAPI), harness.File("keys.yaml", acmeKeys("free")))
		unauthorized := requireStatuses(t, s, "/api", []int{401})
		expectFields(t, unauthorized.Header, map[string]string{"WWW-Authenticate": `Bearer realm="api"`, "Content-Type": "application/problem+json"})
		requireStatuses(t, s, "/api", []int{401}, "X-API-Key: expired-s3cret")
		requireStatuses(t, s, "/usage", []int{401}, "X-API-Key: guess-1")

		tried := s.Get("/try", "X-API-Key: guess-2", "X-Sluice-Key-Id: acme")
		expectFields(t, mirroredBy(t, tried).Header, map[string]string{"X-Sluice-Key-Id": "", "X-Sluice-Plan": "visitor"})
		expectLeft(t, tried, "trial", 49)
		for _, path := range []string{"/api", "/try", "/usage"} {
			requireStatuses(t, s, path, []int{429}, "X-API-Key: guess-for-"+path)
		}
		requireStatuses(t, s, "/api", []int{200}, "X-API-Key: first-s3cret")
		if n := backend.hits.Load(); n != 2 {
			t.Errorf("the backend got %d requests, want 2", n)
		}
	})
}

func TestNoSpellingPassesARequiredKey(t *testing.T) {
	t.Parallel()
	backend := startMirror(t)
	s := harness.Start(t, backend.config(`
api_keys: {file: keys.yaml}
routes:
  - {path: /, backend: MIRROR}
  - {path: /api, backend: MIRROR, api_key: required}
  - {path: /api/docs, backend: MIRROR, api_key: none}
  - {path: /api/new, backend: MIRROR, strip_prefix: true}
  - {path: /team/*/keys, backend: MIRROR, api_key: required}
  - {host: other.test, backend: MIRROR}
`), harness.File("keys.yaml", "keys: []"))
	for want, targets := range map[int]string{
		401: `/api /./api /API/x //api /%61pi /api;x /;x/api /api%2Fx /api\x /%5Capi /ap%C4%B1 /api/new /api/DOCS /api/%64ocs /api/docs;x /api//docs
			/api%2Fdocs /%61pi/DOCS /api/;/docs /api?/docs /team/a%2Fb/keys /TEAM/a%2Fb/keys /team;%2Fx/a/keys http://h/api http://other.test/api`,
		400: `/api/docs/../x /api/docs/%2e%2e/x /api/docs/..;/x /api/docs%2F..%2Fx /api/docs\..\x /x/../api /api#/docs`,
	} {
		for target := range strings.FieldsSeq(targets) {
			requireStatus(t, target, sendVerbatim(t, s, "GET "+target+" HTTP/1.1\nHost: h"), want)
		}
	}
	const asks = " /api HTTP/1.1\nHost: h\nOrigin: https://a.test\nAccess-Control-Request-Method: GET"
	for _, fake := range []string{
		"GET" + asks, "OPTIONS" + asks + "\nContent-Length: 5", "OPTIONS" + asks + "\nTransfer-Encoding: chunked",
		"OPTIONS" + asks + "\nX-HTTP-Method-Override: GET", "OPTIONS /api HTTP/1.1\nHost: h",
	} {
		requireStatus(t, fake, sendVerbatim(t, s, fake), 401)
	}
	if n := backend.hits.Load(); n != 0 {
		t.Errorf("the backend got %d requests", n)
	}
	requireStatuses(t, s, "/api/docs/Intro", []int{200})
}

func TestNoKeyReachesRedisLogsMetricsOrErrors(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t, "--slowlog-log-slower-than", "0", "--slowlog-max-len", "10000")
	s := harness.Start(t, harness.RedisYAML("single", redis.URL())+startMirror(t).config(meteredAPI)+fmt.Sprintf(`
  - {path: /down, backend: "http://127.0.0.1:%d", api_key: optional}
log: {level: debug, access: all}
admin: {listen: "127.0.0.1:0"}
`, redistest.Port(t)), harness.File("keys.yaml", acmeKeys("free")))

	var shown strings.Builder
	for _, key := range []string{"first-s3cret", "expired-s3cret", "unknown-s3cret"} {
		for _, path := range []string{"/down", "/api", "/usage", "/a/../b"} {
			fmt.Fprintln(&shown, s.Get(path+"?a=1;KEY="+key+"&key="+key, "X-API-Key: "+key, "Authorization: Bearer "+key).Header)
		}
		fmt.Fprintln(&shown, s.Get("/api?key="+key).Body)
	}
	fmt.Fprintln(&shown, s.Get(s.AdminURL+"/metrics").Body, s.Get(s.AdminURL+"/api/clients/acme").Body)

	repeated := acmeKeys("free") + "  - {id: other, plan: free, key: first-s3cret}\n"
	if line := s.AwaitReload(func() { harness.WriteFile(t, filepath.Join(s.Dir, "keys.yaml"), repeated) }); !strings.Contains(line, harness.ReloadFailed) {
		t.Errorf("a repeated key was accepted: %s", line)
	}
	fmt.Fprintln(&shown, harness.Run(t, s.Dir, "check"))
	s.Signal(syscall.SIGTERM)
	s.Wait()

	commands, err := redis.Client.SlowLogGet(t.Context(), -1).Result()
	if err != nil || !strings.Contains(fmt.Sprint(commands), "yearly") {
		t.Fatalf("Redis recorded no use of the quota: %v", err)
	}
	for place, text := range map[string]string{"Redis": fmt.Sprint(commands), "the log": s.Logs(), "an answer": shown.String()} {
		if at := strings.Index(text, "s3cret"); at >= 0 {
			t.Errorf("a key is in %s: %q", place, text[max(0, at-200):at+6])
		}
	}
}
