//go:build unix

package test

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sluice/test/harness"
)

const keyedDemo = "api_keys: {}\nplans: [{name: free}]\nroutes: [{backend: demo, api_key: required}]\n"

func TestKeyCommandsDoWithoutTheServersVariables(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, keyedDemo, harness.Env("K=secret", "SUM="+strings.Repeat("ab", 32), "PLAN=free", "END=2999-01-01"),
		harness.File("keys.yaml", `keys:
  - {id: a, plan: free, key: "${K}"}
  - {id: b, plan: "${PLAN}", sha256: "${SUM}", expires: "${END}"}
  - {id: c, plan: free, key: c}
`))
	added := harness.Run(t, s.Dir, "keys", "add", "d", "--plan", "free")
	if added.Code != 0 {
		t.Errorf("add: %+v", added)
	}
	if r := harness.Run(t, s.Dir, "keys", "revoke", "c"); r != (harness.Result{Stdout: "Revoked 1 key of c.\n"}) {
		t.Errorf("revoke: %+v", r)
	}
	const want = "ID PLAN EXPIRES a free never b ${PLAN} ${END} d free never"
	if r := harness.Run(t, s.Dir, "keys", "list"); strings.Join(strings.Fields(r.Stdout), " ") != want {
		t.Fatalf("list: %+v, want %s", r, want)
	}
	harness.Eventually(t, "the revocation", func() bool { return s.Get("/", "X-API-Key: c").Status == 401 })
	for _, key := range []string{"secret", strings.TrimSpace(added.Stdout)} {
		if got := s.Get("/", "X-API-Key: "+key).Status; got != 200 {
			t.Errorf("%s: status %d", key, got)
		}
	}
	if r := harness.Run(t, s.Dir, "check"); r.Code != 1 || !strings.Contains(r.Stderr, "K is not set") {
		t.Errorf("check: %+v", r)
	}
}

func TestRevokeSaysWhenAVariableHidesAnID(t *testing.T) {
	t.Parallel()
	r := harness.RunWith(t, harness.Args("keys", "revoke", "a"), harness.File("config.yaml", keyedDemo),
		harness.File("keys.yaml", "keys:\n  - {id: a, plan: free, key: a}\n  - {id: '${WHO}', plan: free, key: b}\n"))
	if r.Code != 0 || !strings.Contains(r.Stderr, "keys.yaml:2: id: the environment variable WHO is not set") {
		t.Errorf("got %+v", r)
	}
}

func TestKeyEditsSyncTheFolderAfterTheRename(t *testing.T) {
	t.Parallel()
	if err := exec.Command("strace", "true").Run(); err != nil {
		t.Skip("this test needs strace, which test/run installs on Linux, and the right to trace:", err)
	}
	dir := t.TempDir()
	config := filepath.Join(dir, "config.yaml")
	harness.WriteFile(t, config, keyedDemo)
	calls, err := exec.Command("strace", "-fy", "-e", "trace=fsync,/rename", harness.Binary(t), "-c", config, "keys", "add", "a", "--plan", "free").CombinedOutput()
	if synced := regexp.MustCompile(`(?s)rename.*fsync\(\d+<[^>]*/` + filepath.Base(dir) + `>`); err != nil || !synced.Match(calls) {
		t.Errorf("%v:\n%s", err, calls)
	}
}
