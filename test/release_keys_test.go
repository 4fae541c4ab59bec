//go:build unix

package test

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"

	"sluice/test/harness"
)

type releaseKey struct{ id, plan, expires, secret string }

func TestReleaseKeysFileOpensWhole(t *testing.T) {
	t.Parallel()
	// Each file starts with these keys, typed by hand, or does not exist.
	typed := []releaseKey{{"typed", "pro", "", "typed-secret"}, {"typed", "pro", "2020-01-01", "expired-secret"}}
	for name, file := range map[string]string{
		"made by keys add": "",
		"YAML":             "# customers\nkeys:\n  - {id: typed, plan: pro, key: typed-secret}\n  - id: typed\n    plan: pro\n    sha256: %x\n    expires: 2020-01-01\n",
		"JSON":             `{"keys": [{"id": "typed", "plan": "pro", "key": "typed-secret"},` + "\n" + ` {"id": "typed", "plan": "pro", "sha256": "%x", "expires": "2020-01-01"}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			harness.WriteFile(t, dir+"/config.yaml", fmt.Sprintf(`
listen: 127.0.0.1:0
api_keys: {file: keys.yaml}
plans: [{name: free}, {name: pro}]
routes: [{backend: %q, api_key: required}]`, releaseBackend(t)))
			keys := []releaseKey{{id: "acme", plan: "free"}, {id: "acme", plan: "free", expires: "2999-01-01"}} // a rotation
			if file == "" {
				keys = append(keys, releaseKey{id: "trial", plan: "pro", expires: "2998-06-01T12:00:00+02:00"})
				for _, id := range []string{"007", "true", "null", "Zoë & Co: #1", `a,"b" {c}`, "ops@example.com", "../x"} {
					keys = append(keys, releaseKey{id: id, plan: "pro"})
				}
			} else {
				harness.WriteFile(t, dir+"/keys.yaml", fmt.Sprintf(file, sha256.Sum256([]byte("expired-secret"))))
				if name == "JSON" {
					keys = nil // keys add would rewrite the file as YAML
				}
				keys = append(slices.Clone(typed), keys...)
			}
			releaseAddKeys(t, dir, keys)
			releaseExpectListed(t, dir, keys)
			releaseUseAndRevoke(t, dir, keys)
		})
	}
}

// releaseAddKeys has the released version make each key that has no secret yet.
func releaseAddKeys(t *testing.T, dir string, keys []releaseKey) {
	program := releasedProgram(t)
	for i, key := range keys {
		if key.secret != "" {
			continue
		}
		args := []string{"keys", "add", key.id, "--plan", key.plan}
		if key.expires != "" {
			args = append(args, "--expires", key.expires)
		}
		r := harness.RunWith(t, program, harness.Dir(dir), harness.Args(args...))
		if r.Code != 0 {
			t.Fatalf("the release failed to run %q: %s", args, r.Stderr)
		}
		keys[i].secret = strings.TrimSpace(r.Stdout)
	}
	t.Logf("the keys file as the release left it:\n%s", contentOf(t, dir, "keys.yaml"))
}

func releaseExpectListed(t *testing.T, dir string, keys []releaseKey) {
	r := harness.Run(t, dir, "keys", "list")
	for _, key := range keys {
		day, _, _ := strings.Cut(key.expires, "T")
		if !slices.ContainsFunc(strings.Split(r.Stdout, "\n"), func(line string) bool {
			return strings.Contains(line, key.id) && strings.Contains(line, key.plan) && strings.Contains(line, day)
		}) {
			t.Errorf("today's keys list lacks %q on %s, expiring %q:\n%s%s", key.id, key.plan, key.expires, r.Stdout, r.Stderr)
		}
	}
}

// releaseUseAndRevoke revokes half of the ids and then the rest, and tries every key at each stage.
func releaseUseAndRevoke(t *testing.T, dir string, keys []releaseKey) {
	var ids []string
	for _, key := range keys {
		ids = append(ids, key.id)
	}
	ids = slices.Compact(ids)
	done := 0
	for _, revoked := range [][]string{nil, ids[:len(ids)/2], ids} {
		for _, id := range revoked[done:] {
			if r := harness.Run(t, dir, "keys", "revoke", id); r.Code != 0 {
				t.Fatalf("today's version cannot revoke %q: %s", id, r.Stderr)
			}
		}
		done = len(revoked)
		today := harness.Start(t, "", harness.Dir(dir))
		for _, key := range keys {
			r := today.Get("/", "X-API-Key: "+key.secret)
			got, want := r.Body, key.id+" on "+key.plan
			if r.Status != 200 {
				got = fmt.Sprint("status ", r.Status)
			}
			if slices.Contains(revoked, key.id) || key.secret == "expired-secret" {
				want = "status 401"
			}
			if got != want {
				t.Errorf("with %q revoked, today's version takes the key %+v as %q, want %q", revoked, key, got, want)
			}
		}
	}
}
